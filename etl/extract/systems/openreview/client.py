"""A read-only HTTP client for OpenReview, with authentication, pagination and retries."""

import re
import time
from http import HTTPStatus
from itertools import count
from typing import Any
from urllib.parse import urlsplit

import httpx

from db.errors import ConfigurationError, InputError
from db.settings import Settings, get_settings
from etl.progress import console, track_progress

Record = dict[str, Any]

_PAGE_SIZE = 1000  # Records; the API's maximum.
_READ_TIMEOUT_SECONDS = 300
_MAX_RETRIES = 8
_MAX_CONNECTION_RETRIES = 1  # A wrong host or a missing network does not recover within minutes.
_CONNECT_TIMEOUT_SECONDS = 10
_RETRIED_STATUSES = [429, 500, 502, 503, 504]
_TOKEN_LIFETIME_SECONDS = 12 * 3600  # Longer than the delays that the rate limit imposes.
_CREDENTIALS_HINT = (
    "Set OPENREVIEW_TOKEN, or OPENREVIEW_USERNAME and OPENREVIEW_PASSWORD, for an editor of the venue."
)


class AccessDeniedError(InputError):
    """The requested records do not exist, or this account may not read them."""


class OpenReviewClient:
    """Authenticates on construction. A ``resource`` is "notes", "groups", "edges" or "invitations"."""

    def __init__(self, session: httpx.Client) -> None:
        settings = get_settings()
        self._base_url = settings.openreview_baseurl.rstrip("/")
        if not self._base_url.startswith("https://") and urlsplit(self._base_url).hostname != "127.0.0.1":
            raise ConfigurationError(
                "OPENREVIEW_BASEURL must start with https://, or the token would be sent unencrypted."
            )
        self._session = session
        self._token = (settings.openreview_token or "").strip().removeprefix("Bearer ")
        self._token = self._token or self._request_token(settings)
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ConfigurationError(
                "OPENREVIEW_TOKEN contains whitespace or a non-ASCII character. Copy the token again."
            )

    def fetch_page(self, resource: str, **query: object) -> list[Record]:
        return self._send_request("GET", resource, resource, params=query)

    def fetch_all(self, resource: str, **query: object) -> list[Record]:
        """Return the records of all pages. Edges are paginated by offset, and the others by id."""
        records: dict[str, Record] = {}
        cursor: dict[str, object] = {} if resource == "edges" else {"sort": "id"}
        for _ in track_progress(count(), f"Reading {resource} from OpenReview"):
            page = self.fetch_page(resource, **query, limit=_PAGE_SIZE, **cursor)
            if not page:
                break
            if all(record["id"] in records for record in page):
                raise InputError(
                    f"OpenReview sent the same page of {resource} twice. Run the command again later."
                )
            records.update((record["id"], record) for record in page)
            cursor |= {"offset": len(records)} if resource == "edges" else {"after": page[-1]["id"]}
        return list(records.values())

    def search_profiles(self, key: str, values: list[str]) -> list[Record]:
        """Return the profiles whose ``key``, "ids" or "confirmedEmails", includes one of ``values``."""
        batches = [values[start : start + _PAGE_SIZE] for start in range(0, len(values), _PAGE_SIZE)]
        return [
            profile
            for batch in batches
            for profile in self._send_request("POST", "profiles/search", "profiles", json={key: batch})
        ]

    def _request_token(self, settings: Settings) -> str:
        username, password = settings.openreview_username, settings.openreview_password
        if not (username and password):
            raise ConfigurationError(
                f"OpenReview shows reviewers and authors only to editors. {_CREDENTIALS_HINT}"
            )
        body = {"id": username, "password": password, "expiresIn": _TOKEN_LIFETIME_SECONDS}
        return self._send_request("POST", "login", "token", json=body)

    def _send_with_retries(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Retry rate limits, server errors and network errors, with exponential backoff or Retry-After."""
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        timeout = httpx.Timeout(_READ_TIMEOUT_SECONDS, connect=_CONNECT_TIMEOUT_SECONDS)
        for attempt in count():
            delay = 2**attempt if attempt else 0
            try:
                response = self._session.request(
                    method, f"{self._base_url}/{path}", headers=headers, timeout=timeout, **options
                )
            except httpx.TransportError as error:
                is_unreachable = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if attempt >= (_MAX_CONNECTION_RETRIES if is_unreachable else _MAX_RETRIES):
                    raise
            else:
                if response.status_code not in _RETRIED_STATUSES or attempt >= _MAX_RETRIES:
                    break
                if (retry_after := response.headers.get("Retry-After", "")).isdecimal():
                    delay = int(retry_after)
                    console.print(f"OpenReview asks for a pause of {delay} s.")
            if delay:
                time.sleep(delay)
        return response

    def _send_request(self, method: str, path: str, response_field: str, **options: Any) -> Any:
        """Return ``response_field`` of the JSON response. ``options`` are passed to ``httpx``."""
        try:
            response = self._send_with_retries(method, path, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(
                f"OpenReview cannot be reached ({type(error).__name__}). Check the network, and try again."
            ) from None
        # Messages never quote the body, which can echo the credentials.
        status, is_login = response.status_code, path == "login"
        message = f"OpenReview returned HTTP {status} for /{path}."
        if status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND) and not is_login:
            raise AccessDeniedError(f"{message} Check the venue's id. {_CREDENTIALS_HINT}")
        if status == HTTPStatus.UNAUTHORIZED or (
            is_login and status in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN)
        ):
            raise ConfigurationError(
                f"{message} The token has expired, or the password is wrong. {_CREDENTIALS_HINT}"
            )
        if status != HTTPStatus.OK:
            raise InputError(f"{message} Run the command again later.")
        try:
            return response.json()[response_field]
        except (ValueError, KeyError, TypeError):
            hint = (
                "For an account with two-step sign-in, set OPENREVIEW_TOKEN"
                if is_login
                else "Check OPENREVIEW_BASEURL"
            )
            raise ConfigurationError(
                f"OpenReview's response for /{path} has no '{response_field}'. {hint}."
            ) from None
