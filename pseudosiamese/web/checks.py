"""Run ``check`` for a request. Each one reads the whole log, so they run one at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fastapi import HTTPException, Request, UploadFile

from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext

if TYPE_CHECKING:
    from pseudosiamese.commands.check_upload import UploadCheck
    from pseudosiamese.review.vetting.assessment import Vetting

LOCK_TIMEOUT_SECONDS = 120


def read_uploads(uploads: Sequence[UploadFile]) -> dict[str, bytes]:
    """Return the contents by file name. A browser sends one unnamed part for an empty file field."""
    return {upload.filename: upload.file.read() for upload in uploads if upload.filename}


def run_upload_check(
    request: Request, context: RequestContext, files: Mapping[str, bytes], system: str | None
) -> UploadCheck:
    # Imported on first use, because it loads torch and the queue does not need it.
    from pseudosiamese.commands.check_upload import check_upload

    if not files:
        raise InvalidActionError(N_("Choose a file to check."))
    with _acquire_check_lock(request):
        return check_upload(context, files, system or None)


def run_vetting(
    request: Request, context: RequestContext, people: Sequence[str], submission_id: str | None
) -> Vetting:
    from pseudosiamese.review.vetting.assessment import vet_people

    with _acquire_check_lock(request):
        return vet_people(context, request.app.state.overview_cache, people, submission_id or None)


@contextmanager
def _acquire_check_lock(request: Request) -> Iterator[None]:
    if not request.app.state.check_lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
        raise HTTPException(503, "Other checks are running. Try again in a minute.")
    try:
        yield
    finally:
        request.app.state.check_lock.release()
