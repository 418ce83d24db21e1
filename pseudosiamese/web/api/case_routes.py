"""The routes of the JSON API that act on a case as a whole. Each returns the case as it then stands.

The function names and docstrings are published in ``/openapi.json``.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response, UploadFile

from pseudosiamese.review.cases import editing
from pseudosiamese.review.cases.detail import Case, read_case, read_case_by_number
from pseudosiamese.review.cases.transactions import ActionTarget
from pseudosiamese.web.api import schemas
from pseudosiamese.web.api.routes import reload_case
from pseudosiamese.web.dependencies import ApiContext, Service, create_api_context
from pseudosiamese.web.downloads import send_attachment

router = APIRouter(prefix="/api", dependencies=[Depends(create_api_context)])


@router.get("/case", response_model=schemas.Case)
def get_case_by_number(context: ApiContext, number: int) -> Case:
    """A case by its `case_number`. The number of a merged case gives the case that it was merged into."""
    return read_case_by_number(context, number)


@router.post("/tips", response_model=schemas.Case)
def post_tip(service: Service, context: ApiContext, body: schemas.Tip) -> Case:
    """Open a case on submissions. If some are in a case already, that case gets the tip and the rest."""
    editing.record_tip(service, context.account, body.submissions, body.note)
    return reload_case(service, context, body.submissions[0])


@router.post("/case/add-submissions", response_model=schemas.Case)
def post_add_submissions(service: Service, context: ApiContext, body: schemas.SubmissionsEdit) -> Case:
    """Add submissions to the case, moving them from any other case."""
    editing.add_submissions(service, context.account, body.target, body.submissions, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/remove-submissions", response_model=schemas.Case)
def post_remove_submissions(service: Service, context: ApiContext, body: schemas.SubmissionsEdit) -> Case:
    """Take submissions out of the case. Each becomes a case of its own."""
    editing.remove_submissions(service, context.account, body.target, body.submissions, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/split", response_model=schemas.Case)
def post_split(service: Service, context: ApiContext, body: schemas.SubmissionsEdit) -> Case:
    """Move submissions to one new case."""
    editing.split_case(service, context.account, body.target, body.submissions, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/merge", response_model=schemas.Case)
def post_merge(service: Service, context: ApiContext, body: schemas.Merge) -> Case:
    """Merge other cases into this one."""
    editing.merge_cases(service, context.account, body.target, body.case_numbers, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/person", response_model=schemas.Case)
def post_person(service: Service, context: ApiContext, body: schemas.PersonFindingEdit) -> Case:
    """Add a person to the case, or change the finding on them."""
    editing.set_person_finding(service, context.account, body.target, body.person, body.finding, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/remove-person", response_model=schemas.Case)
def post_remove_person(service: Service, context: ApiContext, body: schemas.PersonEdit) -> Case:
    """Remove a person from the case."""
    editing.remove_person(service, context.account, body.target, body.person, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/outcome", response_model=schemas.Case)
def post_outcome(service: Service, context: ApiContext, body: schemas.OutcomeEdit) -> Case:
    """Record what the journal did."""
    editing.record_outcome(service, context.account, body.target, body.outcome, body.note)
    return reload_case(service, context, body.submission)


@router.post("/case/attachment", response_model=schemas.Case)
def post_attachment(
    service: Service,
    context: ApiContext,
    submission: Annotated[str, Form()],
    version: Annotated[str, Form()],
    file: UploadFile,
    note: Annotated[str, Form()] = "",
) -> Case:
    """Attach a file of at most 10 MB."""
    content = file.file.read(editing.MAX_ATTACHMENT_BYTES + 1)
    editing.attach_file(
        service, context.account, ActionTarget(submission, version), file.filename or "", content, note
    )
    return reload_case(service, context, submission)


@router.get("/case/attachment", response_class=Response)
def get_attachment(context: ApiContext, id: str, attachment: int) -> Response:
    """The content of an attachment of the case of submission `id`."""
    return send_attachment(context, read_case(context, id), attachment)


@router.post("/case/remove-attachment", response_model=schemas.Case)
def post_remove_attachment(service: Service, context: ApiContext, body: schemas.AttachmentEdit) -> Case:
    """Delete an attachment for good."""
    editing.remove_attachment(service, context.account, body.target, body.attachment, body.note)
    return reload_case(service, context, body.submission)
