"""The routes of the JSON API for the watch list and for rules.

The function names and docstrings are published in ``/openapi.json``.
"""

from collections.abc import Collection
from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from db.repositories.rules import StoredRule
from pseudosiamese.review.cases.detail import read_case
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.policies import case_watch, rules, watch_list
from pseudosiamese.review.policies.watch_import import read_watch_upload
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.api.schemas import Paper, Person, ResponseModel
from pseudosiamese.web.dependencies import ApiContext, Service, create_api_context

router = APIRouter(prefix="/api", dependencies=[Depends(create_api_context)])


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewWatchEntry(RequestModel):
    value: str = Field(description="A person's id, an email, an ORCID, a private mail domain or a DOI.")
    reason: str
    until: date | None = Field(None, description="The last day. Default: in three years.")


class WatchRemoval(RequestModel):
    entry: int
    reason: str = ""


class NewRule(RequestModel):
    journal: str
    article_type: str | None = None
    section: str | None = None
    signals: list[str]
    reason: str = ""
    dry_run: bool = Field(False, description="Store nothing, and list in `hidden` what it would hide.")


class RuleRemoval(RequestModel):
    rule: int


class WatchEvent(ResponseModel):
    action: str
    actor: str
    at: datetime
    note: str
    until: date


class WatchEntry(ResponseModel):
    """An entry of the watch list, with its matches in the latest run."""

    entry: int = Field(validation_alias="entry_id")
    kind: str
    value: str
    name: str | None
    reason: str
    owner: str
    added_at: datetime
    until: date
    status: str
    case_number: int | None
    editable: bool
    matches: list[Paper]
    possible_matches: list[Paper]
    history: list[WatchEvent]


class CaseWatch(ResponseModel):
    watched: list[Person]
    proposed: list[Person]


class Rule(ResponseModel):
    """A rule, with the flags that it hid in the latest run."""

    rule: int = Field(validation_alias="rule_id")
    journal: str
    article_type: str | None
    section: str | None
    signals: list[str]
    reason: str
    owner: str
    added_at: datetime
    ended_at: datetime | None
    ended_by: str | None
    hidden: list[Paper]


def require_administrator(context: ApiContext) -> None:
    if not context.account.administrator:
        raise HTTPException(403, "Only an administrator may change rules.")


@router.get("/watch", response_model=list[WatchEntry])
def get_watch_list(context: ApiContext, all: bool = False) -> list[watch_list.WatchEntry]:
    """The entries that apply today, newest first. With `all`, also those that have ended."""
    return watch_list.read_watch_list(context, include_ended=all)


@router.post("/watch", response_model=WatchEntry)
def post_watch_entry(service: Service, context: ApiContext, body: NewWatchEntry) -> watch_list.WatchEntry:
    """Add an entry. For a value that is on the list already, change its reason and expiry."""
    request = watch_list.WatchRequest(body.value, body.reason, body.until)
    return _reload_entries(service, context, watch_list.add_entries(service, context.account, [request]))[0]


@router.post("/watch/import", response_model=list[WatchEntry])
def post_watch_file(
    service: Service, context: ApiContext, file: UploadFile, reason: Annotated[str, Form()] = ""
) -> list[watch_list.WatchEntry]:
    """Add every value of a file with the columns value, reason and until, or none if one is not valid."""
    requests = read_watch_upload(file.filename or "", file.file.read(), reason)
    return _reload_entries(service, context, set(watch_list.add_entries(service, context.account, requests)))


@router.post("/watch/remove", response_model=WatchEntry)
def post_watch_removal(service: Service, context: ApiContext, body: WatchRemoval) -> watch_list.WatchEntry:
    """End an entry. Its history is kept."""
    watch_list.remove_entries(service, context.account, [body.entry], body.reason)
    return _reload_entries(service, context, [body.entry])[0]


@router.get("/case/watch", response_model=CaseWatch)
def get_case_watch(context: ApiContext, id: str) -> case_watch.CaseWatch:
    """Whom the case of submission `id` has put on the watch list, and whom confirming it would add."""
    return case_watch.read_case_watch(context, read_case(context, id))


@router.get("/rules", response_model=list[Rule])
def get_rules(context: ApiContext, all: bool = False) -> list[rules.Rule]:
    """The rules in force, newest first. With `all`, also those that have ended."""
    return rules.read_rules(context, include_ended=all)


@router.post("/rules", response_model=Rule, dependencies=[Depends(require_administrator)])
def post_rule(service: Service, context: ApiContext, body: NewRule) -> rules.Rule:
    """Add a rule, which applies from the next run. For administrators."""
    requested = StoredRule(body.journal, body.article_type, body.section, body.signals, body.reason)
    if body.dry_run:
        return rules.preview_rule(service, context, requested)
    return rules.reload_rule(service, context.account, rules.add_rule(service, context.account, requested))


@router.post("/rules/remove", response_model=Rule, dependencies=[Depends(require_administrator)])
def post_rule_removal(service: Service, context: ApiContext, body: RuleRemoval) -> rules.Rule:
    """End a rule. For administrators."""
    rules.end_rule(service, context.account, body.rule)
    return rules.reload_rule(service, context.account, body.rule)


def _reload_entries(
    service: ReviewService, context: RequestContext, entry_ids: Collection[int]
) -> list[watch_list.WatchEntry]:
    return watch_list.reload_entries(service, context.account, entry_ids, context.language)
