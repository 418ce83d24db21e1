"""The three documents of a case, each with a preview and an editor. The product sends none of them."""

from importlib.metadata import version
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from db.clock import get_utc_now
from db.errors import DatabaseUnavailableError
from pseudosiamese.review.cases.detail import read_case
from pseudosiamese.review.coverage import read_coverage
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.reports.case_file import build_case_file
from pseudosiamese.review.reports.drafts import Document, Draft, read_document, save_document
from pseudosiamese.web.dependencies import PageContext, Service
from pseudosiamese.web.drafts import get_request_draft
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
DOCUMENTS_BY_PATH: dict[str, Document] = {
    "/case/outside": "letter",
    "/case/referral": "referral",
    "/case/file": "summary",
}


class DocumentForm(BaseModel):
    text: str = ""
    reset: bool = False


@router.get("/case/outside")
@router.get("/case/referral")
@router.get("/case/file")
def show_document(request: Request, context: PageContext, id: str) -> Response:
    if (text := get_request_draft(request).get("text")) is not None:
        return _render_document(
            request, context, id, text, N_("Your session had ended. Save your text again.")
        )
    return _render_document(request, context, id)


@router.post("/case/outside")
@router.post("/case/referral")
@router.post("/case/file")
def submit_document_form(
    request: Request, service: Service, context: PageContext, id: str, form: Annotated[DocumentForm, Form()]
) -> Response:
    document, text = DOCUMENTS_BY_PATH[request.url.path], None if form.reset else form.text
    try:
        save_document(service.engine, context, read_case(context, id), document, text)
    except DatabaseUnavailableError:
        error = N_("Nothing was saved: the database is busy. Save your text again.")
        return _render_document(request, context, id, form.text, error, 503)
    return redirect_to(f"{request.url.path}?{urlencode({'id': id, 'language': context.language})}")


def _render_document(
    request: Request,
    context: RequestContext,
    submission_id: str,
    unsaved_text: str | None = None,
    error: str | None = None,
    status_code: int = 200,
) -> Response:
    case, document = read_case(context, submission_id), DOCUMENTS_BY_PATH[request.url.path]
    draft = (
        read_document(context, case, document)
        if unsaved_text is None
        else Draft(document, unsaved_text, True)
    )
    variables = {"case": case, "draft": draft, "error": error}
    if document != "summary":
        return render_page(request, "letter.html", status_code, **variables)
    return render_page(
        request,
        "case_file.html",
        status_code,
        file=build_case_file(context, case),
        generated_at=get_utc_now(),
        software_version=version("pseudosiamese"),
        coverage=read_coverage(context),
        **variables,
    )
