"""The lock that prevents concurrent nightly runs. It is released when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import URL, func, select

from db.engine import get_sqlite_path, open_engine, redact_url
from db.errors import DatabaseUnavailableError

NIGHTLY_ADVISORY_LOCK_KEY = 0x6E696768


@contextmanager
def acquire_nightly_lock(url: URL) -> Iterator[None]:
    """Hold the nightly lock of ``url``, or raise at once if another process holds it."""
    already_running = DatabaseUnavailableError(
        f"Another nightly is already running on {redact_url(url)}. Let it finish."
    )
    if path := get_sqlite_path(url):
        try:
            lock = FileLock(f"{path.resolve()}.nightly.lock", mode=0o600).acquire(timeout=0)
        except Timeout:
            raise already_running from None
        with lock:
            yield
    else:
        with open_engine(url).connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if not connection.scalar(select(func.pg_try_advisory_lock(NIGHTLY_ADVISORY_LOCK_KEY))):
                raise already_running
            yield
