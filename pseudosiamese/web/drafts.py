"""Forms that could not be saved, kept in the server's memory so that their page can show them again."""

import secrets
from collections.abc import Mapping
from threading import Lock
from typing import Any
from urllib.parse import urlencode

from fastapi import Request

MAX_DRAFT_COUNT = 200  # The oldest is discarded first.
MAX_DRAFT_LENGTH = 100_000  # Characters in all fields.
DRAFT_KEY_BYTES = 16
# The pages that restore a draft. Forms that hold passwords must never be listed.
DRAFT_PATHS = {"/case", "/case/new", "/case/outside", "/case/referral", "/case/file"}


class DraftStore:
    def __init__(self) -> None:
        self._drafts: dict[str, dict[str, Any]] = {}
        self._lock = Lock()

    def save_draft(self, fields: Mapping[str, Any]) -> str:
        """Store ``fields`` and return their key, which cannot be guessed."""
        key = secrets.token_urlsafe(DRAFT_KEY_BYTES)
        with self._lock:
            self._drafts[key] = dict(fields)
            if len(self._drafts) > MAX_DRAFT_COUNT:
                del self._drafts[next(iter(self._drafts))]
        return key

    def get_draft(self, key: str) -> dict[str, Any]:
        return self._drafts.get(key, {})


def get_request_draft(request: Request) -> dict[str, Any]:
    """Return the fields of the draft that the query parameter ``draft`` names; empty if there is none."""
    return request.app.state.drafts.get_draft(request.query_params.get("draft", ""))


async def save_rejected_form(request: Request) -> str | None:
    """Keep the text of a form that failed authentication, and return the URL that restores it, if any."""
    if request.method != "POST" or request.url.path not in DRAFT_PATHS:
        return None
    form = await request.form()
    fields = {
        name: "\n".join(value for value in form.getlist(name) if isinstance(value, str))
        for name in form.keys() - {"csrf_token", "file"}
    }
    if not fields or sum(len(name) + len(value) for name, value in fields.items()) > MAX_DRAFT_LENGTH:
        return None
    query = {**request.query_params, "draft": request.app.state.drafts.save_draft(fields)}
    return f"{request.url.path}?{urlencode(query)}"
