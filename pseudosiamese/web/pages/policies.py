"""The pages of the watch list and of rules."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response, UploadFile
from pydantic import BaseModel

from db.repositories.rules import StoredRule
from pseudosiamese.review.cases.detail import read_case
from pseudosiamese.review.errors import InvalidFieldError
from pseudosiamese.review.hidden_flags import count_hidden_flags
from pseudosiamese.review.i18n import N_, get_signal_title
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.policies import rules, watch_list
from pseudosiamese.review.policies.inputs import parse_expiry
from pseudosiamese.review.policies.watch_import import read_watch_upload
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.dependencies import PageContext, Service, require_administrator
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
MAX_ENTRIES_PER_PAGE = 200


class WatchForm(BaseModel):
    action: Literal["add", "import", "remove"] = "add"
    value: str = ""
    reason: str = ""
    until: str = ""
    entry: int = 0
    file: UploadFile | None = None


class RuleForm(BaseModel):
    action: Literal["preview", "add", "end"] = "preview"
    journal: str = ""
    article_type: str = ""
    section: str = ""
    signals: list[str] = []
    reason: str = ""
    rule: int = 0


@router.get("/watch")
def show_watch_list(request: Request, context: PageContext, value: str = "") -> Response:
    return _render_watch_page(request, context, WatchForm(value=value))


@router.post("/watch")
def submit_watch_form(
    request: Request, service: Service, context: PageContext, form: Annotated[WatchForm, Form()]
) -> Response:
    try:
        if form.action == "remove":
            watch_list.remove_entries(service, context.account, [form.entry], form.reason)
        elif form.action == "import":
            file_name, content = (form.file.filename or "", form.file.file.read()) if form.file else ("", b"")
            watch_list.add_entries(
                service, context.account, read_watch_upload(file_name, content, form.reason)
            )
        else:
            entry = watch_list.WatchRequest(form.value, form.reason, parse_expiry(form.until))
            watch_list.add_entries(service, context.account, [entry])
    except InvalidFieldError as error:
        return _render_watch_page(request, context, form, status_code=422, **_describe_error(error))
    request.session["flash"] = N_("The watch list is saved. The queue follows it from the next run.")
    return redirect_to("/watch")


@router.get("/rules")
def show_rules(request: Request, context: PageContext) -> Response:
    return render_page(
        request,
        "rules.html",
        rules=rules.read_rules(context, include_ended=True),
        hidden_flag_count=count_hidden_flags(context),
        get_signal_title=get_signal_title,
    )


@router.get("/rules/new")
def show_rule_form(request: Request, service: Service, context: PageContext, id: str = "") -> Response:
    rule = rules.propose_rule(context, read_case(context, id)) if id else StoredRule("", None, None, [], "")
    if not context.account.administrator:
        raise HTTPException(403)
    return _render_rule_form(request, service, context, rule, with_preview=bool(rule.signals))


@router.post("/rules", dependencies=[Depends(require_administrator)])
def submit_rule_form(
    request: Request, service: Service, context: PageContext, form: Annotated[RuleForm, Form()]
) -> Response:
    rule = StoredRule(form.journal, form.article_type, form.section, form.signals, form.reason)
    if form.action == "preview":
        return _render_rule_form(request, service, context, rule, with_preview=True)
    try:
        if form.action == "end":
            rules.end_rule(service, context.account, form.rule)
        else:
            rules.add_rule(service, context.account, rule)
    except InvalidFieldError as error:
        return _render_rule_form(request, service, context, rule, status_code=422, **_describe_error(error))
    request.session["flash"] = N_("The rules are saved. The queue follows them from the next run.")
    return redirect_to("/rules")


def _describe_error(error: InvalidFieldError) -> dict[str, Any]:
    return {"error": str(error), "field_name": error.field_name, "field_values": error.values}


def _render_watch_page(
    request: Request, context: RequestContext, form: WatchForm, **variables: Any
) -> Response:
    include_ended, search_text = "all" in request.query_params, request.query_params.get("find", "")
    entries = watch_list.read_watch_list(context, include_ended, search_text)
    variables.setdefault("field_name", None)
    return render_page(
        request,
        "watch.html",
        entries=entries[:MAX_ENTRIES_PER_PAGE],
        entry_count=len(entries),
        include_ended=include_ended,
        search_text=search_text,
        form=form,
        **variables,
    )


def _render_rule_form(
    request: Request,
    service: ReviewService,
    context: RequestContext,
    rule: StoredRule,
    with_preview: bool = False,
    **variables: Any,
) -> Response:
    preview = None
    try:
        preview = rules.preview_rule(service, context, rule) if with_preview else None
    except InvalidFieldError as error:
        variables = _describe_error(error)
    variables.setdefault("field_name", None)
    return render_page(
        request,
        "rule_form.html",
        rule=rule,
        preview=preview,
        journals=context.journals,
        signal_titles={
            name: get_signal_title(name, context.language) for name in rules.list_eligible_signals()
        },
        **variables,
    )
