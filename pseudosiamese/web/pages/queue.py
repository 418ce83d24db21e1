"""The queue page and its exports, and the search, person and audit pages."""

from contextlib import suppress
from typing import Literal
from urllib.parse import urlencode

from fastapi import APIRouter, BackgroundTasks, Request, Response

from db.errors import PseudosiameseError
from etl.signals import Kind
from pseudosiamese.review.cases.actions import read_assignable_editors
from pseudosiamese.review.coverage import read_coverage
from pseudosiamese.review.permissions import RequestContext, record_seen_run
from pseudosiamese.review.queue.audit_sample import draw_audit_sample, read_audit
from pseudosiamese.review.queue.listing import (
    QueueFilters,
    build_queue_export,
    read_filter_choices,
    read_queue_page,
)
from pseudosiamese.review.queue.person import read_person_detail
from pseudosiamese.review.queue.search import search_log
from pseudosiamese.review.reports.spreadsheets import serialize_spreadsheet
from pseudosiamese.review.stages import Stage
from pseudosiamese.web.dependencies import PageContext, QueryFilters, Service, SessionAccount
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
MEDIA_TYPES = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}


@router.get("/")
def show_queue(
    request: Request,
    context: PageContext,
    filters: QueryFilters,
    background_tasks: BackgroundTasks,
    number: int = 1,
) -> Response:
    if context.cache.unsaved_flag_histories or context.account.seen_run < context.cache.run_id:
        background_tasks.add_task(_record_queue_view, request, context)
    handling_editors, sections = read_filter_choices(context)
    return render_page(
        request,
        "queue.html",
        handling_editors=handling_editors,
        sections=sections,
        stages=list(Stage),
        queue=read_queue_page(context, filters, number),
        filters=filters,
        coverage=read_coverage(context),
        journals=context.journals,
        kinds=list(Kind),
        editor_names=read_assignable_editors(context),
    )


@router.get("/next")
def redirect_to_next_case(context: PageContext) -> Response:
    cases = read_queue_page(context, QueueFilters()).cases
    return redirect_to("/case?" + urlencode({"id": cases[0].focus.stored_id}) if cases else "/")


@router.get("/export.{file_format}")
def export_queue(
    context: PageContext, filters: QueryFilters, file_format: Literal["csv", "xlsx"]
) -> Response:
    content = serialize_spreadsheet(build_queue_export(context, filters), file_format, context.language)
    headers = {"Content-Disposition": f'attachment; filename="queue.{file_format}"'}
    return Response(content, media_type=MEDIA_TYPES[file_format], headers=headers)


@router.get("/search")
def show_search_results(request: Request, context: PageContext, q: str = "") -> Response:
    return render_page(request, "search.html", query=q, results=search_log(context, q))


@router.get("/person")
def show_person(request: Request, context: PageContext, id: str) -> Response:
    return render_page(request, "person.html", detail=read_person_detail(context, id))


@router.get("/audit")
def show_audit(request: Request, context: PageContext) -> Response:
    return render_page(request, "audit.html", audit=read_audit(context))


@router.post("/audit")
def extend_audit_sample(service: Service, account: SessionAccount) -> Response:
    draw_audit_sample(service, account)
    return redirect_to("/audit")


def _record_queue_view(request: Request, context: RequestContext) -> None:
    """Store what "new since your last visit" needs, once per account and run.

    This runs after the response, because a load may hold the write lock. On failure, the next view retries.
    """
    state = request.app.state
    if state.queue_view_lock.acquire(blocking=False):
        try:
            with suppress(PseudosiameseError):
                state.service.save_flag_histories()
                record_seen_run(state.service.engine, context.account, context.cache.run_id)
        finally:
            state.queue_view_lock.release()
