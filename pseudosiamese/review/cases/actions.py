"""Actions on submissions: verdicts, assignments, notes and undo. Each appends one revision to the history."""

from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from typing import Any

from db.cell_hashes import hash_verdict_rows
from db.clock import get_utc_now
from db.repositories.accounts import Account, read_account, read_accounts
from db.repositories.case_history import (
    HistoryEntry,
    Status,
    acquire_next_revision,
    append_history,
    read_history,
)
from db.repositories.scores import Finding, read_scores
from etl.signals import Kind
from pseudosiamese.review.cases.detail import Case, CaseMember
from pseudosiamese.review.cases.transactions import ActionTarget, ensure_case_number, lock_case, validate_note
from pseudosiamese.review.errors import InvalidActionError, InvalidFieldError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import ReviewService

FOLLOW_UP_RANGE = date(2000, 1, 1), date(2099, 12, 31)
FOLLOW_UP_MESSAGE = N_("Give a follow-up date between the years 2000 and 2099.")


@dataclass(frozen=True)
class Update:
    """Everything that one action saves. It is saved whole or not at all, and undone as one step."""

    note: str = ""
    status: Status | None = None  # A verdict; ``Status.OPEN`` reopens. None keeps the current one.
    kind: Kind | None = None  # Of a confirmed submission. None is the kind as flagged.
    follow_up: date | None = None  # Saved with a verdict, or if ``sets_follow_up``.
    sets_follow_up: bool = False
    assignee: str | None = None  # An email, or None for nobody. Saved if ``sets_assignee``.
    sets_assignee: bool = False

    @property
    def action(self) -> str:
        """The value for ``history.action``: the most significant part of the update."""
        if self.status:
            return "verdict"
        return "assignment" if self.sets_assignee else "follow_up" if self.sets_follow_up else "note"


def save_update(service: ReviewService, account: Account, target: ActionTarget, update: Update) -> None:
    """Apply ``update`` to the submissions in ``target.scope``. A verdict is stored with its evidence."""
    note = validate_note(update.note, required=update.action in ("verdict", "note"))
    sets_follow_up = update.sets_follow_up or update.status is not None
    if (
        sets_follow_up
        and update.follow_up
        and not FOLLOW_UP_RANGE[0] <= update.follow_up <= FOLLOW_UP_RANGE[1]
    ):
        raise InvalidFieldError("follow_up", FOLLOW_UP_MESSAGE)
    with lock_case(service, account, target) as (context, case):
        members = _select_members(case, target)
        shared_changes: dict[str, Any] = {"follow_up": update.follow_up} if sets_follow_up else {}
        if update.sets_assignee:
            shared_changes["assignee"] = _resolve_assignee(context, update.assignee, members)
        verdicts = _build_verdicts(context, members, update.status, update.kind) if update.status else {}
        entries = [
            context.cache.get_state(key)
            if update.action == "note"
            else replace(_begin_undoable_entry(context, case, key), **shared_changes, **verdicts.get(key, {}))
            for key in members
        ]
        _append_revision(context, case, update.action, note, entries)


def undo_last_action(service: ReviewService, account: Account, target: ActionTarget) -> None:
    """Revert the case's latest update, other than a note, that is still in effect."""
    with lock_case(service, account, target) as (context, case):
        if not case.can_undo:
            raise InvalidActionError(N_("There is nothing to undo in this case."))
        states = [context.cache.get_state(member.submission.stored_id) for member in case.members]
        last_step = max(state.step or 0 for state in states)
        previous_revisions = {
            state.submission_id: state.before for state in states if state.step == last_step
        }
        restored = {
            entry.submission_id: entry
            for entry in read_history(context.connection, previous_revisions)
            if entry.revision == previous_revisions[entry.submission_id]
        }
        entries = [restored.get(key) or HistoryEntry(key, key) for key in previous_revisions]
        _append_revision(context, case, "undo", "", entries)


def read_assignable_editors(context: RequestContext) -> dict[str, str]:
    """Return, by email, the names of the accounts that share a journal with the context's account."""
    journals = context.account.journals
    return {
        account.email: account.name
        for account in read_accounts(context.connection)
        if journals is None or account.journals is None or not set(journals).isdisjoint(account.journals)
    }


def _resolve_assignee(
    context: RequestContext, email: str | None, members: dict[str, CaseMember]
) -> str | None:
    """Return the stored email of the editor, who must be able to see ``members``."""
    if not email:
        return None
    editor = read_account(context.connection, email.strip().lower())
    if editor is None or len(replace(context, account=editor).read_visible_submissions(members)) < len(
        members
    ):
        raise InvalidFieldError(
            "assignee", N_("That editor cannot be given these submissions. Choose another.")
        )
    return editor.email


def _build_verdicts(
    context: RequestContext, members: dict[str, CaseMember], status: Status, kind: Kind | None
) -> dict[str, dict[str, Any]]:
    """Return, by submission id, the fields of ``HistoryEntry`` that a verdict sets."""
    if status is Status.OPEN:
        cleared = dict.fromkeys(("kind", "judged_at", "evidence", "row_hashes"))
        return {key: cleared | {"status": status} for key in members}
    findings, scores = context.read_findings(members), read_scores(context.connection, members)
    evidence = {}
    for key, member in members.items():
        # A submission that is no longer flagged has the kind that it was flagged as at its last verdict.
        flagged_kind = scores[key].kind or (context.cache.get_state(key).evidence or {}).get("kind")
        evidence[key] = _serialize_evidence(context, member, flagged_kind, findings[key])
    row_hashes, now = (
        hash_verdict_rows(context.connection, evidence.items(), context.cache.run_id),
        get_utc_now(),
    )
    return {
        key: {
            "status": status,
            "kind": (kind or evidence[key]["kind"]) if status is Status.CONFIRMED else None,
            "judged_at": now,
            "evidence": evidence[key],
            "row_hashes": hashes,
        }
        for key, hashes in zip(members, row_hashes, strict=True)
    }


def _select_members(case: Case, target: ActionTarget) -> dict[str, CaseMember]:
    """Return the members in ``target.scope``, by stored id."""
    by_scope = {"submission": [case.focus], "undecided": case.undecided_members, "case": case.members}
    if not by_scope[target.scope]:
        raise InvalidFieldError(
            "scope", N_("Every submission of this case is closed. Choose the whole case or one submission.")
        )
    return {member.submission.stored_id: member for member in by_scope[target.scope]}


def _begin_undoable_entry(context: RequestContext, case: Case, submission_id: str) -> HistoryEntry:
    """Return a copy of the submission's state whose ``before`` is the revision that an undo restores."""
    state = context.cache.get_state(submission_id)
    return replace(state, case_id=case.members[0].submission.stored_id, before=state.revision)


def _append_revision(
    context: RequestContext, case: Case, action: str, note: str, entries: list[HistoryEntry]
) -> None:
    revision = acquire_next_revision(context.connection)
    ensure_case_number(context, case, revision)
    fields: dict[str, Any] = {"revision": revision, "at": get_utc_now(), "actor": context.account.email}
    if action not in ("note", "undo"):
        fields["step"] = revision
    append_history(
        context.connection, [replace(entry, action=action, note=note, **fields) for entry in entries]
    )


def _serialize_evidence(
    context: RequestContext, member: CaseMember, flagged_kind: str | None, findings: list[Finding]
) -> dict[str, Any]:
    """Return the JSON for ``history.evidence``: the findings, the score and the run's settings."""
    run = context.cache.run._asdict() if context.cache.run else {}
    return {
        "findings": [finding._asdict() for finding in findings],
        "score": member.score,
        "flagged": member.flagged,
        "kind": flagged_kind,
        "software": version("pseudosiamese"),
        **{name: run.get(name) for name in ("model_version", "threshold", "false_alarms")},
    }
