"""Read, preview, add and end rules for honest customs as one account."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from db.clock import get_utc_now
from db.repositories import rules as repository
from db.repositories.accounts import Account
from db.repositories.records import read_journals, read_submissions
from db.repositories.rules import StoredRule
from etl.signals import SIGNALS
from pseudosiamese.review.cases.detail import Case
from pseudosiamese.review.cases.reasons import Submission
from pseudosiamese.review.errors import InvalidFieldError, NotFoundError
from pseudosiamese.review.hidden_flags import read_hidden_submissions
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext, open_read_context, open_write_context
from pseudosiamese.review.policies.inputs import validate_reason
from pseudosiamese.review.service import ReviewService

# What these signals find is a fact that no custom explains.
HARD_FACT_SIGNALS = frozenset(
    {
        "self_review",
        "reviewer_alias",
        "device_of_an_author",
        "open_twice",
        "strangers_manuscript",
        "own_paper",
    }
)
MAX_VALUES_IN_ERROR = 20
MAX_SERVER_PREVIEW_SUBMISSIONS = 100_000  # A larger log takes too long to score within a request.


@dataclass(frozen=True)
class Rule:
    """A rule, with the flags that it hid in the latest run or, in a preview, would hide."""

    rule_id: int  # 0 in a preview.
    journal: str
    article_type: str | None
    section: str | None
    signals: list[str]
    reason: str
    owner: str  # Empty for the command line.
    added_at: datetime
    ended_at: datetime | None
    ended_by: str | None
    hidden: list[Submission]


def read_rules(context: RequestContext, include_ended: bool = False) -> list[Rule]:
    """Return the rules of the account's journals, newest first."""
    rule_ids = repository.read_hidden_flags(context.connection)
    hidden = _read_submissions(context, list(rule_ids))
    return [
        Rule(**vars(rule), hidden=[each for each in hidden if rule_ids[each.stored_id] == rule.rule_id])
        for rule in reversed(_read_visible_rules(context))
        if include_ended or rule.ended_at is None
    ]


def reload_rule(service: ReviewService, account: Account, rule_id: int) -> Rule:
    """Read a rule that was just saved, in a new transaction."""
    with open_read_context(service, account) as context:
        return next(rule for rule in read_rules(context, include_ended=True) if rule.rule_id == rule_id)


def list_eligible_signals() -> list[str]:
    """Return the names of the signals that a rule may hide."""
    return [name for name in SIGNALS if name not in HARD_FACT_SIGNALS]


def propose_rule(context: RequestContext, case: Case) -> StoredRule:
    """Return a rule for the case's submissions in its focus's journal. The reason is the explaining note.

    It has their article type and section if they all share one, and the signals that at least half show.
    """
    journal = case.focus.submission.journal
    member_ids = [
        member.submission.stored_id for member in case.members if member.submission.journal == journal
    ]
    rows = read_submissions(context.connection, member_ids).values()
    article_types, sections = {row.article_type for row in rows}, {row.section for row in rows}
    names = [
        name
        for found in context.read_findings(member_ids).values()
        for name in {each.signal for each in found}
    ]
    return StoredRule(
        journal or "",
        article_types.pop() if len(article_types) == 1 else None,
        sections.pop() if len(sections) == 1 else None,
        [name for name in list_eligible_signals() if 2 * names.count(name) >= len(member_ids)],
        next((event.note for event in case.history if event.status == "explained" and event.note), ""),
    )


def add_rule(service: ReviewService, account: Account, requested: StoredRule) -> int:
    """Store the rule, unless the same one is in force already, and return its id."""
    with open_write_context(service, account) as context:
        rule = replace(validate_rule(context, requested), reason=validate_reason(requested.reason))
        for stored in repository.read_rules(context.connection):
            if replace(rule, rule_id=stored.rule_id, added_at=stored.added_at) == stored:
                return stored.rule_id
        return repository.insert_rule(context.connection, rule).rule_id


def end_rule(service: ReviewService, account: Account, rule_id: int) -> None:
    """End a rule. The next run raises the flags that it hid."""
    with open_write_context(service, account) as context:
        rule = next((rule for rule in _read_visible_rules(context) if rule.rule_id == rule_id), None)
        if rule is None:
            raise NotFoundError(rule_id)
        if rule.ended_at is None:
            repository.end_rule(context.connection, rule_id, account.email)


def preview_rule(service: ReviewService, context: RequestContext, requested: StoredRule) -> Rule:
    """Score the log with and without the rule, and return it with the flags that it would hide."""
    from pseudosiamese.review.policies.rule_preview import find_flags_hidden_by_rule  # Imports torch.

    rule = replace(validate_rule(context, requested), added_at=get_utc_now())
    if (
        context.account.email
        and context.cache.run
        and context.cache.run.submissions > MAX_SERVER_PREVIEW_SUBMISSIONS
    ):
        message = N_("The log is too large for a preview here. Use the command `rules add --dry-run`.")
        raise InvalidFieldError("preview", message)
    return Rule(
        **vars(rule), hidden=_read_submissions(context, find_flags_hidden_by_rule(service.engine, rule))
    )


def validate_rule(context: RequestContext, requested: StoredRule) -> StoredRule:
    """Return the rule with the log's spellings and the account as its owner. The reason is not checked."""
    journals = [name for name in read_journals(context.connection) if _may_see_journal(context, name)]
    journal = _resolve_name("journal", requested.journal, journals)
    scopes = repository.read_submission_scopes(context.connection, journal)
    article_type, section = (
        _resolve_name(column, name, sorted(scopes[column].dropna().unique()))
        if name and name.strip()
        else None
        for column, name in (("article_type", requested.article_type), ("section", requested.section))
    )
    signals = sorted(set(requested.signals))
    if hard_facts := sorted(HARD_FACT_SIGNALS.intersection(signals)):
        raise InvalidFieldError(
            "signals", N_("No rule can hide a hard fact. Give a verdict on each case instead."), hard_facts
        )
    unknown_names = [name for name in signals if name not in SIGNALS]
    if unknown_names or not signals:
        raise InvalidFieldError(
            "signals", N_("Name one or more checks, by their ids in the signal reference."), unknown_names
        )
    rule = StoredRule(journal, article_type, section, signals, requested.reason, context.account.email)
    covered_ids = scopes["submission_id"][rule.match_submissions(scopes)]
    conflicts = context.conflicts
    if covered_ids.isin(conflicts.involved_submission_ids | conflicts.edited_submission_ids).any():
        raise InvalidFieldError(
            "journal",
            N_(
                "This rule would cover a submission that you wrote, reviewed or handled."
                " Ask another administrator."
            ),
        )
    return rule


def _resolve_name(field_name: str, requested: str, names: Sequence[str]) -> str:
    for name in names:
        if name.lower() == requested.strip().lower():
            return name
    message = N_("No submission has that value. Choose one of those in the log.")
    raise InvalidFieldError(field_name, message, names[:MAX_VALUES_IN_ERROR])


def _may_see_journal(context: RequestContext, journal: str) -> bool:
    return context.account.journals is None or journal in context.account.journals


def _read_visible_rules(context: RequestContext) -> list[StoredRule]:
    return [
        rule for rule in repository.read_rules(context.connection) if _may_see_journal(context, rule.journal)
    ]


def _read_submissions(context: RequestContext, submission_ids: Sequence[str]) -> list[Submission]:
    rows = read_hidden_submissions(context, submission_ids)
    return [Submission.build_from_row(rows[key]) for key in sorted(rows)]
