"""Pages without a session: signing in, creating the first administrator, accepting an invitation."""

import re
import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import Connection

from db.repositories.accounts import read_account
from pseudosiamese import accounts
from pseudosiamese.review.auth import credentials
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.web.dependencies import ReadConnection, Service, start_session
from pseudosiamese.web.rendering import redirect_to, render_page

router = APIRouter()
FormField = Annotated[str, Form()]
GUEST_EMAIL = "guest@example.org"
RATE_LIMIT_MESSAGE = N_("Too many attempts. Wait a quarter of an hour, then try again.")


@router.get("/sign-in")
def show_sign_in(request: Request, connection: ReadConnection) -> Response:
    return render_page(
        request, "sign_in.html", email="", needs_setup=not credentials.has_administrator(connection)
    )


@router.post("/sign-in")
def sign_in(
    request: Request,
    connection: ReadConnection,
    email: FormField = "",
    password: FormField = "",
    next: str = "/",
) -> Response:
    rate_limiter = request.app.state.rate_limiter
    if not rate_limiter.allow_attempt(request, email):
        return render_page(
            request, "sign_in.html", 429, email=email, needs_setup=False, error=RATE_LIMIT_MESSAGE
        )
    account = credentials.authenticate_password(connection, email, password)
    if account is None:
        message = N_("That email and password do not match an account.")
        return render_page(request, "sign_in.html", 401, email=email, needs_setup=False, error=message)
    rate_limiter.reset_limits(request, email)
    start_session(request, account)
    # Only local paths, to prevent an open redirect.
    return redirect_to(next if re.fullmatch(r"/(\w[!-~]*|\?[!-~]*)?", next) else "/")


@router.get("/setup")
def show_setup(request: Request, connection: ReadConnection, code: str = "") -> Response:
    if not _is_setup_allowed(request, connection, code):
        return _render_expired_link(request)
    return render_page(request, "setup.html", invitee=None, email="", name="")


@router.post("/setup")
def create_administrator(
    request: Request,
    service: Service,
    connection: ReadConnection,
    code: str = "",
    email: FormField = "",
    name: FormField = "",
    password: FormField = "",
) -> Response:
    if not _is_setup_allowed(request, connection, code):
        return _render_expired_link(request)
    try:
        account = accounts.add(
            email, name=name, password=password, all_journals=True, administrator=True, db=service.engine
        )
    except InvalidActionError as error:
        return render_page(request, "setup.html", 422, invitee=None, email=email, name=name, error=str(error))
    request.app.state.setup_code = None
    start_session(request, account)
    return redirect_to("/")


@router.get("/invitation")
def show_invitation(request: Request, connection: ReadConnection, code: str = "") -> Response:
    invitee = credentials.authenticate_invitation(connection, code)
    return render_page(request, "setup.html", invitee=invitee) if invitee else _render_expired_link(request)


@router.post("/invitation")
def accept_invitation(
    request: Request, service: Service, connection: ReadConnection, code: str = "", password: FormField = ""
) -> Response:
    invitee = credentials.authenticate_invitation(connection, code)
    if invitee is None:
        return _render_expired_link(request)
    try:
        start_session(request, accounts.password(invitee.email, password, db=service.engine))
    except InvalidActionError as error:
        return render_page(request, "setup.html", 422, invitee=invitee, error=str(error))
    return redirect_to("/")


@router.get("/guest")
def sign_in_guest(request: Request, service: Service, connection: ReadConnection, code: str = "") -> Response:
    if not _is_valid_code(code, request.app.state.guest_code):
        return _render_expired_link(request)
    account = read_account(connection, GUEST_EMAIL) or accounts.add(
        GUEST_EMAIL, name="Guest", all_journals=True, administrator=True, db=service.engine
    )
    start_session(request, account)
    return redirect_to("/")


def _is_setup_allowed(request: Request, connection: Connection, code: str) -> bool:
    return _is_valid_code(code, request.app.state.setup_code) and not credentials.has_administrator(
        connection
    )


def _is_valid_code(code: str, expected: str | None) -> bool:
    return expected is not None and secrets.compare_digest(code.encode(), expected.encode())


def _render_expired_link(request: Request) -> Response:
    message = N_("This link has been used or has expired. Ask an administrator for a new one.")
    return render_page(request, "error.html", 404, message=message)
