"""FastAPI dependencies: the service, a read transaction, authentication, the CSRF check and queue filters."""

from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BeforeValidator
from sqlalchemy import Connection

from db.engine import begin_read
from db.repositories.accounts import Account
from db.repositories.case_history import Status
from etl.signals import Kind
from pseudosiamese.review.auth import credentials
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.listing import QueueFilters
from pseudosiamese.review.service import ReviewService
from pseudosiamese.review.stages import Stage, StageGroup
from pseudosiamese.web.rendering import create_csrf_form, negotiate_language

BLANK_AS_NONE = BeforeValidator(lambda value: value or None)  # Browsers send an unset field as "".


class SignInRequiredError(Exception):
    """The page requires a session. The application redirects to the sign-in page."""


async def get_service(request: Request) -> ReviewService:
    return request.app.state.service


Service = Annotated[ReviewService, Depends(get_service)]


def open_read_connection(service: Service) -> Iterator[Connection]:
    with begin_read(service.engine) as connection:
        yield connection


ReadConnection = Annotated[Connection, Depends(open_read_connection, scope="function")]


def authenticate_session(request: Request, connection: ReadConnection) -> Account:
    email, stamp = request.session.get("email", ""), request.session.get("stamp", "")
    account = credentials.authenticate_stamp(connection, email, stamp)
    if account is None:
        raise SignInRequiredError
    request.state.account = account
    return account


SessionAccount = Annotated[Account, Depends(authenticate_session)]


def start_session(request: Request, account: Account) -> None:
    request.session.clear()
    request.session.update(email=account.email, stamp=account.stamp)


def create_page_context(
    request: Request, service: Service, connection: ReadConnection, account: SessionAccount
) -> RequestContext:
    return RequestContext(connection, service.get_cache(connection), account, negotiate_language(request))


PageContext = Annotated[RequestContext, Depends(create_page_context)]


def create_api_context(
    service: Service,
    connection: ReadConnection,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    language: Literal["en", "zh"] = "en",
) -> RequestContext:
    account = credentials.authenticate_token(connection, bearer.credentials) if bearer else None
    if account is None:
        raise HTTPException(401, "Send a token: Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})
    return RequestContext(connection, service.get_cache(connection), account, language)


ApiContext = Annotated[RequestContext, Depends(create_api_context)]


async def require_administrator(account: SessionAccount) -> None:
    if not account.administrator:
        raise HTTPException(403)


async def verify_csrf_token(request: Request) -> None:
    if request.method == "POST":
        form_data = await request.form(max_files=0)
        if not create_csrf_form(request, form_data).validate():
            raise HTTPException(403)


async def parse_queue_filters(
    status: Status | Literal["all"] = Status.OPEN,
    journal: str | None = None,
    kind: Annotated[Kind | None, BLANK_AS_NONE] = None,
    assignee: str | None = None,
    since: Annotated[date | None, BLANK_AS_NONE] = None,
    until: Annotated[date | None, BLANK_AS_NONE] = None,
    only: Literal["new", "due"] | None = None,
    stage: Annotated[Stage | None, BLANK_AS_NONE] = None,
    editor: str | None = None,
    section: str | None = None,
    group: Annotated[StageGroup | None, BLANK_AS_NONE] = None,
) -> QueueFilters:
    return QueueFilters(
        status,
        journal or None,
        kind and kind.value,
        assignee or None,
        since,
        until,
        only,
        stage,
        editor or None,
        section or None,
        group,
    )


QueryFilters = Annotated[QueueFilters, Depends(parse_queue_filters)]
