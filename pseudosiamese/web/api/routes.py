"""The routes of the JSON API. They take a bearer token instead of a session, with the same permissions.

The function names and docstrings are published in ``/openapi.json``.
"""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from pseudosiamese.review.cases import actions
from pseudosiamese.review.cases.detail import Case, read_case
from pseudosiamese.review.cases.explanation import Explanation, build_explanation
from pseudosiamese.review.coverage import Coverage, read_coverage
from pseudosiamese.review.permissions import RequestContext, open_read_context
from pseudosiamese.review.queue.audit_sample import Audit, draw_audit_sample, read_audit
from pseudosiamese.review.queue.listing import QueuePage, read_queue_page
from pseudosiamese.review.queue.person import PersonDetail, read_person_detail
from pseudosiamese.review.queue.search import SearchResults, search_log
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.api import schemas
from pseudosiamese.web.dependencies import ApiContext, QueryFilters, Service, create_api_context

router = APIRouter(prefix="/api", dependencies=[Depends(create_api_context)])


@router.get("/status", response_model=schemas.Coverage)
def get_status(context: ApiContext) -> Coverage:
    """When the last run ended, which checks it could not run, and any alert about the export."""
    return read_coverage(context)


@router.get("/cases", response_model=schemas.Queue)
def get_cases(context: ApiContext, filters: QueryFilters, page: Annotated[int, Query(ge=1)] = 1) -> QueuePage:
    """The queue, by priority, twenty cases to a page."""
    queue = read_queue_page(context, filters, page)
    return queue if queue.page == page else replace(queue, page=page, cases=[])


@router.get("/cases/{submission:path}", response_model=schemas.Case)
def get_case(context: ApiContext, submission: str) -> Case:
    """The case that a submission belongs to, with its history."""
    return read_case(context, submission)


@router.get("/submissions/{submission:path}", response_model=schemas.Explanation)
def get_submission(context: ApiContext, submission: str) -> Explanation:
    """A submission's score, reasons, evidence rows, matching texts, timeline and links."""
    return build_explanation(context, read_case(context, submission).focus.submission.stored_id)


@router.get("/people/{person:path}", response_model=schemas.Career)
def get_person(context: ApiContext, person: str) -> PersonDetail:
    """A person: their roles, what names them, editors' findings on them and their linked accounts."""
    return read_person_detail(context, person)


@router.get("/search", response_model=schemas.Found)
def get_search(context: ApiContext, q: str) -> SearchResults:
    """Submissions by id or title, and people by id, name, email or ORCID."""
    return search_log(context, q)


@router.post("/verdicts", response_model=schemas.Case)
def post_verdict(service: Service, context: ApiContext, body: schemas.Verdict) -> Case:
    """Give a verdict. The status `open` reopens."""
    update = actions.Update(
        body.note,
        body.status,
        body.kind,
        body.follow_up,
        assignee=body.assignee,
        sets_assignee="assignee" in body.model_fields_set,
    )
    actions.save_update(service, context.account, body.target, update)
    return reload_case(service, context, body.submission)


@router.post("/notes", response_model=schemas.Case)
def post_note(service: Service, context: ApiContext, body: schemas.Note) -> Case:
    """Add a note to the history."""
    actions.save_update(service, context.account, body.target, actions.Update(body.note))
    return reload_case(service, context, body.submission)


@router.post("/assignments", response_model=schemas.Case)
def post_assignment(service: Service, context: ApiContext, body: schemas.Assignment) -> Case:
    """Assign submissions to an editor."""
    update = actions.Update(assignee=body.assignee, sets_assignee=True)
    actions.save_update(service, context.account, body.target, update)
    return reload_case(service, context, body.submission)


@router.post("/undo", response_model=schemas.Case)
def post_undo(service: Service, context: ApiContext, body: schemas.Action) -> Case:
    """Revert the case's latest verdict or assignment."""
    actions.undo_last_action(service, context.account, body.target)
    return reload_case(service, context, body.submission)


@router.get("/audit", response_model=schemas.Audit)
def get_audit(context: ApiContext) -> Audit:
    """The unflagged submissions drawn for audit, and the recall that their verdicts imply."""
    return read_audit(context)


@router.post("/audit", response_model=schemas.Audit)
def post_audit(service: Service, context: ApiContext) -> Audit:
    """Add ten random unflagged submissions to the audit sample."""
    draw_audit_sample(service, context.account)
    with open_read_context(service, context.account, context.language) as new_context:
        return read_audit(new_context)


def reload_case(service: ReviewService, context: RequestContext, submission_id: str) -> Case:
    """Read the case in a new transaction, because that of ``context`` began before the action."""
    with open_read_context(service, context.account, context.language) as new_context:
        return read_case(new_context, submission_id)
