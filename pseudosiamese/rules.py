"""Rules for honest customs: signals that do not count in one journal, article type or section."""

import builtins
from collections.abc import Sequence
from pathlib import Path

from db.engine import open_database
from db.errors import InputError
from db.repositories.rules import StoredRule
from pseudosiamese.review.errors import NotFoundError
from pseudosiamese.review.permissions import OPERATOR, open_read_context
from pseudosiamese.review.policies import rules
from pseudosiamese.review.policies.inputs import name_invalid_parameter
from pseudosiamese.review.policies.rules import Rule
from pseudosiamese.review.service import ReviewService

__all__ = ["Rule", "add", "list", "remove"]


def add(
    *,
    journal: str,
    signals: str | Sequence[str],
    reason: str,
    article_type: str | None = None,
    section: str | None = None,
    dry_run: bool = False,
    db: str | Path | None = None,
) -> Rule:
    """Hide the findings of ``signals`` on the matching submissions, from the next run on.

    With ``dry_run``, store nothing, and score the log to list in ``hidden`` the flags that it would hide.
    """
    service = ReviewService(open_database(db, create=False))
    names = [signals] if isinstance(signals, str) else [*signals]
    requested = StoredRule(journal, article_type, section, names, reason)
    with name_invalid_parameter():
        if dry_run:
            with open_read_context(service) as context:
                return rules.preview_rule(service, context, requested)
        return rules.reload_rule(service, OPERATOR, rules.add_rule(service, OPERATOR, requested))


def list(*, all: bool = False, db: str | Path | None = None) -> builtins.list[Rule]:
    """Return the rules in force or ``all`` of them, newest first, with the flags hidden in the latest run."""
    with open_read_context(ReviewService(open_database(db, create=False))) as context:
        return rules.read_rules(context, include_ended=all)


def remove(rule_id: int, *, db: str | Path | None = None) -> Rule:
    """End a rule, and return it."""
    service = ReviewService(open_database(db, create=False))
    try:
        rules.end_rule(service, OPERATOR, rule_id)
    except NotFoundError:
        raise InputError(
            f"rule_id={rule_id!r} does not exist. Pass a number that `rules list` shows."
        ) from None
    return rules.reload_rule(service, OPERATOR, rule_id)
