"""The current time, in the form that the database stores."""

from datetime import UTC, datetime


def get_utc_now() -> datetime:
    """Return the current UTC time with no time zone attached."""
    return datetime.now(UTC).replace(tzinfo=None)
