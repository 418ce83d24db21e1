"""The case and tip pages, the case file, the external copy and the writing style page."""

import secrets
from contextlib import suppress
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response
from pydantic import ValidationError

from db.errors import PseudosiameseError
from db.repositories.cases import Outcome
from etl.signals import Kind
from pseudosiamese.review.cases import actions, editing
from pseudosiamese.review.cases.detail import read_case, read_case_by_number
from pseudosiamese.review.cases.explanation import build_explanation
from pseudosiamese.review.cases.style_search import find_similar_reports
from pseudosiamese.review.cases.writing_style import compare_styles
from pseudosiamese.review.errors import (
    InvalidActionError,
    InvalidFieldError,
    RepeatedRequestError,
    VersionConflictError,
)
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext, open_read_context
from pseudosiamese.review.policies.case_watch import read_case_watch
from pseudosiamese.review.queue.person import read_participants
from pseudosiamese.web.dependencies import PageContext, Service
from pseudosiamese.web.downloads import send_attachment
from pseudosiamese.web.drafts import get_request_draft
from pseudosiamese.web.pages.case_forms import CaseForm, EditorForm
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
DATABASE_BUSY_MESSAGE = N_(
    "Nothing was saved: the database is busy, perhaps with a load. Your note is below; save it again."
)

DRAFT_MESSAGE = N_("What you typed is in the form below, and is not saved yet.")
FormType = TypeVar("FormType", bound=EditorForm)


@router.get("/case")
def show_case(request: Request, context: PageContext, id: str = "", number: int | None = None) -> Response:
    if number is not None and not id:
        return _redirect_to_case(read_case_by_number(context, number).focus.submission.stored_id)
    draft = _read_draft(request, CaseForm)
    # A draft keeps its version, so that what happened to the case in the meantime is still a conflict.
    return _render_case_page(
        request, context, id, draft, draft.version if draft else None, warning=draft and DRAFT_MESSAGE
    )


@router.post("/case")
def submit_case_form(
    request: Request, service: Service, context: PageContext, id: str, form: Annotated[CaseForm, Form()]
) -> Response:
    try:
        with suppress(RepeatedRequestError):
            form.save(service, context.account, id)
    except PseudosiameseError as error:
        with open_read_context(service, context.account, context.language) as new_context:
            return _render_case_page(request, new_context, id, form, **_describe_error(error))
    request.session["flash"] = form.success_message
    if form.action == "undo" and form.has_input:
        draft = form.model_dump(exclude={"version", "file"})
        return _redirect_to_case(id, draft=request.app.state.drafts.save_draft(draft))
    # The page stays on the edited case even if the submission in focus has left it.
    if form.action in ("remove_submissions", "split") and id in form.members:
        return redirect_to(f"/case?number={context.cache.memberships[id].case_number}")
    return _redirect_to_case(id)


@router.get("/case/new")
def show_tip_form(request: Request, submissions: str = "") -> Response:
    draft = _read_draft(request, EditorForm)
    # There is no case yet, so the version only tells this form from a later one with the same text.
    form = draft or EditorForm(version=secrets.token_hex(8), submissions=submissions)
    return render_page(request, "tip.html", form=form, field_name=None, warning=draft and DRAFT_MESSAGE)


@router.post("/case/new")
def submit_tip_form(
    request: Request, service: Service, context: PageContext, form: Annotated[EditorForm, Form()]
) -> Response:
    account = context.account
    try:
        with suppress(RepeatedRequestError):
            editing.record_tip(
                service, account, form.submission_ids, form.note, form.compute_request_key(account)
            )
    except PseudosiameseError as error:
        return render_page(request, "tip.html", form=form, **_describe_error(error))
    request.session["flash"] = N_("The tip is saved in this case.")
    return _redirect_to_case(form.submission_ids[0])


@router.get("/case/attachment")
def download_attachment(context: PageContext, id: str, attachment: int) -> Response:
    return send_attachment(context, read_case(context, id), attachment)


@router.get("/case/style")
def show_writing_style(request: Request, context: PageContext, id: str) -> Response:
    submission = read_case(context, id).focus.submission
    comparisons = compare_styles(context, submission.stored_id)
    return render_page(request, "writing_style.html", submission=submission, comparisons=comparisons)


@router.get("/case/style/similar")
def show_similar_reports(request: Request, context: PageContext, id: str) -> Response:
    submission = read_case(context, id).focus.submission
    search = find_similar_reports(context, submission.stored_id)
    return render_page(request, "similar_reports.html", submission=submission, search=search)


def _redirect_to_case(submission_id: str, **query: str) -> Response:
    return redirect_to("/case?" + urlencode({"id": submission_id} | query))


def _read_draft(request: Request, form_type: type[FormType]) -> FormType | None:
    with suppress(ValidationError):
        if fields := get_request_draft(request):
            return form_type.model_validate(fields)
    return None


def _describe_error(error: PseudosiameseError) -> dict[str, Any]:
    """Return the status code and template variables of a page that shows an unsaved form again."""
    if not isinstance(error, InvalidActionError):
        return {"status_code": 503, "error": DATABASE_BUSY_MESSAGE, "field_name": None}
    variables = {"status_code": 409 if isinstance(error, VersionConflictError) else 422, "error": str(error)}
    if isinstance(error, InvalidFieldError):
        return variables | {"field_name": error.field_name, "field_values": error.values}
    return variables | {"field_name": None}


def _render_case_page(
    request: Request,
    context: RequestContext,
    submission_id: str,
    form: CaseForm | None,
    form_version: str | None = None,
    **variables: Any,
) -> Response:
    """Render the case, with ``form`` filled in again if it was not saved."""
    case = read_case(context, submission_id)
    stored_id = case.focus.submission.stored_id
    # Only a conflict tells the editor that the case has changed, so any other error keeps the old version.
    if form and variables.get("status_code") in (422, 503):
        form_version = form.version
    variables.setdefault("field_name", None)
    return render_page(
        request,
        "case.html",
        case=case,
        explanation=build_explanation(context, stored_id),
        editor_names=actions.read_assignable_editors(context),
        person_choices={listed.person: [] for listed in case.people} | read_participants(context, stored_id),
        case_watch=read_case_watch(context, case),
        kinds=list(Kind),
        outcomes=list(Outcome),
        follow_up_range=actions.FOLLOW_UP_RANGE,
        follow_up_message=actions.FOLLOW_UP_MESSAGE,
        max_attachment_bytes=editing.MAX_ATTACHMENT_BYTES,
        attachment_size_message=editing.ATTACHMENT_SIZE_MESSAGE,
        form=form,
        version=form_version or case.version,
        show_all_members="members" in request.query_params,
        **variables,
    )
