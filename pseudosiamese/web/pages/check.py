"""The page that screens uploaded submissions and vets people."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, File, Form, Request, Response, UploadFile

from pseudosiamese.review.errors import InvalidActionError, NotFoundError
from pseudosiamese.review.i18n import N_, get_translations
from pseudosiamese.web.checks import read_uploads, run_upload_check, run_vetting
from pseudosiamese.web.dependencies import PageContext
from pseudosiamese.web.rendering import negotiate_language, render_page

router = APIRouter()
NOT_FOUND_MESSAGE = N_(
    "That submission or person is not among those that you may see. Give an email for a newcomer."
)


@router.get("/check")
def show_check_forms(request: Request, submission: str = "") -> Response:
    return _render_check_page(request, submission=submission)


@router.post("/check")
def check_files(
    request: Request,
    context: PageContext,
    files: Annotated[list[UploadFile] | None, File()] = None,
    system: Annotated[str, Form()] = "",
) -> Response:
    try:
        return _render_check_page(
            request, upload=run_upload_check(request, context, read_uploads(files or []), system)
        )
    except InvalidActionError as error:
        return _render_check_page(request, 422, message=str(error))


@router.post("/check/people")
def check_people(
    request: Request,
    context: PageContext,
    people: Annotated[str, Form()] = "",
    submission: Annotated[str, Form()] = "",
) -> Response:
    fields = {"people": people, "submission": submission}
    try:
        vetting = run_vetting(request, context, people.splitlines(), submission.strip())
    except InvalidActionError as error:
        return _render_check_page(request, 422, message=str(error), **fields)
    except NotFoundError:
        return _render_check_page(request, 404, message=NOT_FOUND_MESSAGE, **fields)
    return _render_check_page(request, 200, vetting=vetting, **fields)


def _render_check_page(
    request: Request, status_code: int = 200, message: str = "", **variables: Any
) -> Response:
    defaults = {
        "people": "",
        "submission": "",
        "upload": None,
        "vetting": None,
        # A message may quote the file, so it must not be a template for gettext.
        "message": get_translations(negotiate_language(request)).gettext(message) if message else "",
        "path": "/check",
        "build_url": lambda **query: "/check?" + urlencode(query),
        "show_names": True,
        "build_figure_url": lambda **query: "/overview/submissions?" + urlencode(query),
    }
    return render_page(request, "check.html", status_code, **defaults | variables)
