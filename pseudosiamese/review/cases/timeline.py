"""A submission's events in chronological order."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from db.ids import strip_system_prefix
from pseudosiamese.review.cases.source_rows import SubmissionRecords
from pseudosiamese.review.i18n import get_translations, translate_code

MAX_RELATED_SUBMISSIONS = 3  # Related submissions whose dates are included.


@dataclass(frozen=True)
class TimelineEvent:
    at: datetime  # UTC.
    local_at: datetime  # In the journal's time zone.
    day: int  # Days since the submission date.
    text: str
    linked: bool  # Concerns a related submission, or a person named in a reason.


def build_timeline(records: SubmissionRecords, *, external: bool = False) -> list[TimelineEvent]:
    """Return the events. With ``external``, omit reviewers, the submitter and other submissions."""
    language = records.context.language
    _ = get_translations(language).gettext
    submission = records.submissions[records.submission_id]
    submitted_on = records.localize_time(submission.submitted_at).date()
    events: list[TimelineEvent] = []

    def add_event(at: datetime | None, template: str, person_id: str | None = None, **fields: str) -> None:
        if at:
            name = records.people[person_id].name if person_id else _("an anonymous reviewer")
            local_at = records.localize_time(at)
            day = (local_at.date() - submitted_on).days
            linked = person_id in records.named_people or "id" in fields
            events.append(TimelineEvent(at, local_at, day, template % {"person": name, **fields}, linked))

    template = _("Submitted by %(person)s") if submission.submitter_id and not external else _("Submitted")
    add_event(submission.submitted_at, template, submission.submitter_id)
    for row in records.authorships:
        if row.submission_id == records.submission_id:
            if row.added_at and records.localize_time(row.added_at).date() > submitted_on:
                add_event(row.added_at, _("%(person)s added as an author"), row.person_id)
            add_event(row.removed_at, _("%(person)s removed as an author"), row.person_id)
    if not external:
        _add_confidential_events(records, add_event)
    decision = translate_code(submission.decision, language) or "?"
    add_event(submission.decided_at, _("Decision: %(decision)s"), decision=decision)
    add_event(submission.published_at, _("Published"))
    return sorted(events, key=lambda event: event.local_at)


def _add_confidential_events(records: SubmissionRecords, add_event: Callable[..., None]) -> None:
    language = records.context.language
    _ = get_translations(language).gettext
    for row in records.reviews:
        if row.submission_id == records.submission_id:
            suggested = _("%(person)s invited to review, at the authors' suggestion")
            invited = suggested if row.suggested_by_author else _("%(person)s invited to review")
            add_event(row.invited_at, invited, row.reviewer_id)
            responded = _("%(person)s declined") if row.declined else _("%(person)s agreed")
            add_event(row.responded_at, responded, row.reviewer_id)
            reported = (
                _("%(person)s reported: %(advice)s") if row.recommendation else _("%(person)s reported")
            )
            add_event(
                row.completed_at,
                reported,
                row.reviewer_id,
                advice=translate_code(row.recommendation, language),
            )
    first_related = dict.fromkeys(reason.related[0].stored_id for reason in records.reasons if reason.related)
    related_ids = [
        key for key in first_related if key in records.submissions and key != records.submission_id
    ]
    for related_id in related_ids[:MAX_RELATED_SUBMISSIONS]:
        related, source_id = records.submissions[related_id], strip_system_prefix(related_id)
        add_event(related.submitted_at, _("Linked %(id)s submitted"), id=source_id)
        decision = translate_code(related.decision, language) or "?"
        add_event(
            related.decided_at, _("Linked %(id)s decided: %(decision)s"), id=source_id, decision=decision
        )
