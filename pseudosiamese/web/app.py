"""The FastAPI application: its routers, middleware and error responses."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import DataError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from db.engine import begin_read
from db.errors import PseudosiameseError
from db.repositories.review_state import read_review_state
from pseudosiamese.review.auth.credentials import has_administrator
from pseudosiamese.review.cases.editing import MAX_ATTACHMENT_BYTES
from pseudosiamese.review.errors import (
    InvalidActionError,
    InvalidFieldError,
    NotFoundError,
    VersionConflictError,
)
from pseudosiamese.review.i18n import LANGUAGES, N_
from pseudosiamese.review.overview.portfolio import OverviewCache
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.api import case_routes, check_routes, overview_routes, policy_routes, routes
from pseudosiamese.web.dependencies import SignInRequiredError, authenticate_session, verify_csrf_token
from pseudosiamese.web.drafts import DraftStore, save_rejected_form
from pseudosiamese.web.pages import accounts, cases, check, documents, overview, policies, queue, sign_in
from pseudosiamese.web.rate_limiter import LoginRateLimiter
from pseudosiamese.web.rendering import redirect_to, render_page

SESSION_MAX_AGE_SECONDS = 12 * 3600
LANGUAGE_COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600
MAX_BODY_BYTES = 2**20
UPLOAD_PATHS = "/check", "/api/check", "/api/check/files", "/case", "/api/case/attachment"
MAX_UPLOAD_BODY_BYTES = (
    2 * MAX_ATTACHMENT_BYTES
)  # A file that is somewhat too large gets a message in its form.
ACCESS_CODE_BYTES = 24  # Entropy of the setup and guest codes.
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
ERROR_MESSAGES = {
    403: N_(
        "This form has expired, or your account may not do that. Go back, reload the page and try again."
    ),
    404: N_("There is no such page, or it is outside what your account may see."),
    413: N_("That is more than this form can take."),
    503: N_("The database cannot be used just now. Try again in a minute."),
}
DEFAULT_ERROR_MESSAGE = N_("Part of that request cannot be read. Go back and check what you entered.")


def create_app(service: ReviewService, *, guest: bool = False) -> FastAPI:
    """Return the application. With ``guest``, ``app.state.guest_code`` signs in without a password."""
    with begin_read(service.engine) as connection:
        secret, is_set_up = read_review_state(connection).secret, has_administrator(connection)
    # The interactive documentation pages would load scripts from other hosts.
    app = FastAPI(title="pseudosiamese", version=version("pseudosiamese"), docs_url=None, redoc_url=None)
    app.state.service, app.state.secret = service, secret
    app.state.rate_limiter, app.state.queue_view_lock = LoginRateLimiter(), Lock()
    app.state.setup_code = None if is_set_up else secrets.token_urlsafe(ACCESS_CODE_BYTES)
    app.state.guest_code = secrets.token_urlsafe(ACCESS_CODE_BYTES) if guest else None
    app.state.drafts = DraftStore()
    app.state.overview_cache, app.state.check_lock = OverviewCache(), Lock()
    app.include_router(routes.router)
    app.include_router(case_routes.router)
    app.include_router(policy_routes.router)
    app.include_router(overview_routes.router)
    app.include_router(check_routes.router)
    app.include_router(sign_in.router, include_in_schema=False, dependencies=[Depends(verify_csrf_token)])
    for router in (
        queue.router,
        overview.router,
        check.router,
        cases.router,
        documents.router,
        policies.router,
        accounts.router,
    ):
        dependencies = [Depends(authenticate_session), Depends(verify_csrf_token)]
        app.include_router(router, include_in_schema=False, dependencies=dependencies)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(
        SessionMiddleware, secret, session_cookie="pseudosiamese", max_age=SESSION_MAX_AGE_SECONDS
    )
    app.add_middleware(_limit_request_bodies)
    app.middleware("http")(_add_response_headers)
    app.add_exception_handler(SignInRequiredError, _redirect_to_sign_in)
    for error_type in (HTTPException, RequestValidationError, NotFoundError, PseudosiameseError, DataError):
        app.add_exception_handler(error_type, _handle_error)
    return app


def _limit_request_bodies(app: ASGIApp) -> ASGIApp:
    async def call_with_limit(scope: Scope, receive: Receive, send: Send) -> None:
        limit = MAX_UPLOAD_BODY_BYTES if scope.get("path") in UPLOAD_PATHS else MAX_BODY_BYTES
        await RequestBodyLimitMiddleware(app, limit)(scope, receive, send)

    return call_with_limit


async def _add_response_headers(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await call_next(request)
    response.headers.update(SECURITY_HEADERS)
    response.headers["Cache-Control"] = "no-cache" if request.url.path.startswith("/static/") else "no-store"
    if (language := request.query_params.get("language")) in LANGUAGES and not _is_api_request(request):
        response.set_cookie(
            "language", language or "", max_age=LANGUAGE_COOKIE_MAX_AGE_SECONDS, httponly=True
        )
    # SessionMiddleware's `https_only` is fixed at startup, but one server gets both HTTP and proxied HTTPS.
    if request.url.scheme == "https":
        response.raw_headers[:] = [
            (name, value + b"; secure" if name == b"set-cookie" else value)
            for name, value in response.raw_headers
        ]
    return response


async def _redirect_to_sign_in(request: Request, error: Exception) -> Response:
    draft_url = await save_rejected_form(request)
    if draft_url:
        request.session["warning"] = N_(
            "Your session has ended, so nothing was saved. Sign in to get back what you typed."
        )
    next_url = draft_url or f"{request.url.path}?{request.url.query}".rstrip("?")
    return redirect_to("/sign-in?" + urlencode({"next": next_url}))


async def _handle_error(request: Request, error: Exception) -> Response:
    """Return ``{"detail": ...}`` for an API request, and the error page for any other."""
    detail: object
    if isinstance(error, HTTPException):
        status_code, detail = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status_code = 422
        detail = jsonable_encoder([{"loc": item["loc"], "msg": item["msg"]} for item in error.errors()])
    elif isinstance(error, NotFoundError):
        status_code, detail = 404, "Not Found"
    elif isinstance(error, DataError):
        status_code, detail = 422, "A value holds a character that the database cannot store."
    elif isinstance(error, InvalidActionError):
        status_code, detail = 409 if isinstance(error, VersionConflictError) else 422, str(error)
        if isinstance(error, InvalidFieldError) and error.values:
            detail = f"{error} {', '.join(error.values)}"
    else:
        # The message names the database, so it goes to the server's log and not to the client.
        logging.getLogger("uvicorn.error").error("%s", error)
        status_code, detail = 503, ERROR_MESSAGES[503]
    if _is_api_request(request):
        return JSONResponse({"detail": detail}, status_code, getattr(error, "headers", None))
    message = ERROR_MESSAGES.get(status_code, DEFAULT_ERROR_MESSAGE)
    draft_url = await save_rejected_form(request) if status_code == 403 else None
    return render_page(request, "error.html", status_code, message=message, draft_url=draft_url)


def _is_api_request(request: Request) -> bool:
    return request.url.path.startswith("/api/")
