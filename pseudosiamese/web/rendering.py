"""Rendering of templates as responses, in the request's language."""

from typing import Any
from urllib.parse import urlencode

from babel import negotiate_locale
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from rich.text import Text
from starlette.datastructures import FormData
from wtforms import Form
from wtforms.csrf.session import SessionCSRF

from pseudosiamese.review.i18n import LANGUAGES
from pseudosiamese.review.templating import render_template


def render_page(request: Request, template: str, status_code: int = 200, **variables: Any) -> HTMLResponse:
    """Render ``template`` with ``variables`` and those that ``base.html`` needs. Pops the flash message."""

    def build_url(path: str = request.url.path, **overrides: object) -> str:
        """Return ``path`` with this request's query, updated by ``overrides``. Empty values are dropped."""
        query = {**request.query_params, "language": None, **overrides}
        return (
            f"/{path.lstrip('/')}?{urlencode({key: value for key, value in query.items() if value})}".rstrip(
                "?"
            )
        )

    defaults = {
        "account": getattr(request.state, "account", None),
        "path": request.url.path,
        "build_url": build_url,
        "truncate_to_width": _truncate_to_width,
        "csrf_token": create_csrf_form(request)["csrf_token"].current_token,
        "flash": request.session.pop("flash", None),
        "warning": request.session.pop("warning", None),
        "error": None,
    }
    html = render_template("pseudosiamese.web", template, negotiate_language(request), **defaults | variables)
    return HTMLResponse(html, status_code)


def redirect_to(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303)


def negotiate_language(request: Request) -> str:
    """Return the first supported language in the query, the cookie, or Accept-Language in header order."""
    accepted = [
        item.partition(";")[0].strip() for item in request.headers.get("accept-language", "").split(",")
    ]
    preferences = [request.query_params.get("language", ""), request.cookies.get("language", ""), *accepted]
    return (negotiate_locale(preferences, LANGUAGES, sep="-", aliases={}) or "en").lower()


def create_csrf_form(request: Request, form_data: FormData | None = None) -> Form:
    """Return a form whose only field is the CSRF token of this session."""
    meta = {
        "csrf": True,
        "csrf_class": SessionCSRF,
        "csrf_secret": request.app.state.secret.encode(),
        "csrf_context": request.session,
        "csrf_time_limit": None,
    }
    return Form(form_data, meta=meta)


def _truncate_to_width(text: str | None, width: int) -> str:
    """Truncate to ``width`` cells, a Chinese character counting as two. SVG cannot truncate text itself."""
    line = Text(text or "")
    line.truncate(width, overflow="ellipsis")
    return line.plain
