"""The response that sends a case's attachment."""

from urllib.parse import quote

from fastapi import Response

from db.repositories.cases import read_attachment_content
from pseudosiamese.review.cases.detail import Case
from pseudosiamese.review.permissions import RequestContext


def send_attachment(context: RequestContext, case: Case, attachment_id: int) -> Response:
    """Return the file as an opaque download, so that no browser renders it within this site."""
    file_name = quote(case.get_attachment(attachment_id).file_name, safe="")
    return Response(
        read_attachment_content(context.connection, attachment_id),
        media_type="application/octet-stream",
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{file_name}"},
    )
