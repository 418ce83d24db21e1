"""The flags that rules hide, as far as one account may know of them."""

from collections.abc import Iterable

from sqlalchemy import Row

from db.repositories.rules import read_hidden_flags
from pseudosiamese.review.permissions import RequestContext


def count_hidden_flags(context: RequestContext) -> int:
    submission_ids = read_hidden_flags(context.connection)
    return len(
        submission_ids if context.is_unrestricted else read_hidden_submissions(context, submission_ids)
    )


def read_hidden_submissions(context: RequestContext, submission_ids: Iterable[str]) -> dict[str, Row]:
    """Return the visible ``submissions`` rows, less those whose flag may concern the holder's handling."""
    edited_ids = context.conflicts.edited_submission_ids
    return context.read_visible_submissions(key for key in submission_ids if key not in edited_ids)
