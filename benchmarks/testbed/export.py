"""Convert the log to an editorial system's export. Only the `truth` table reads the injected labels."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from .editorial_log import EditorialLog
from .records import ACCEPT, EPOCH, MINUTE, Person, Submission

TRAVEL_RATE = 0.1  # Probability that a session comes from a random IP address.
LOGIN_MINUTES_RANGE = (1, 40)  # From the login to the action.
EARLY_EDIT_DAYS = 3  # Submitters correct a submission within this time.
EARLY_EDIT_LAMBDA = 1.2  # Rate of the exponential distribution of the edit count.
STATUS_LOGIN_LAMBDA = 0.7  # The same for the submitter's logins without an action.
CONFIRMATION_RATE = 0.35  # Probability that an author logs in to confirm the authorship.
MIN_CONFIRMATION_DAYS = 0.05
CONFIRMATION_LAMBDA = 0.7  # Rate, per day, of the exponential distribution of the further delay.
RESPONSE_LOGIN_RATE = 0.5  # Probability that a reviewer logs in after accepting the invitation.

Row = dict[str, Any]


def export_tables(log: EditorialLog) -> dict[str, pd.DataFrame]:
    """Return the five input tables as of `log.export_day`, and `truth`, by name."""
    submissions = sorted(log.submissions, key=lambda submission: submission.submitted_day)
    ids = {submission: f"MS-{number:05d}" for number, submission in enumerate(submissions, 1)}
    tables = {
        "submissions": pd.DataFrame(_build_submission_row(submission, ids) for submission in ids),
        "authorships": pd.DataFrame(row for item in ids.items() for row in _iter_authorship_rows(*item)),
        "reviews": pd.DataFrame(row for item in ids.items() for row in _iter_review_rows(*item)),
        "events": pd.DataFrame(row for item in ids.items() for row in _iter_event_rows(log, *item)),
    }
    _truncate_tables(tables, log.export_day)
    tables["people"] = _build_people_table(tables)
    person_numbers = {person: number for number, person in enumerate(tables["people"]["person_id"], 1)}
    for table in tables.values():
        for column in table.columns.intersection(["person_id", "submitter_id", "editor_id", "reviewer_id"]):
            table[column] = table[column].map(person_numbers).map("U{:06d}".format)
        for column in table.filter(regex="(^|_)at$"):
            table[column] = (EPOCH + pd.to_timedelta(table[column].astype(float), unit="D")).dt.floor("s")
    return tables | {"truth": pd.DataFrame(_build_truth_row(submission, ids) for submission in ids)}


def _to_day(submission: Submission, offset: float | None) -> float | None:
    return None if offset is None else submission.submitted_day + offset


def _build_submission_row(submission: Submission, ids: dict[Submission, str]) -> Row:
    published_offset = submission.decided_offset + submission.production_days
    return {
        "submission_id": ids[submission],
        "submitted_at": submission.submitted_day,
        "journal": submission.journal,
        "section": submission.section,
        "title": submission.title,
        "abstract": submission.abstract,
        "submitter_id": submission.submitter,
        "editor_id": submission.editor,
        "decision": submission.decision,
        "decided_at": _to_day(submission, submission.decided_offset),
        "published_at": _to_day(submission, published_offset if submission.decision == ACCEPT else None),
        "previous_id": submission.previous and ids[submission.previous],
    }


def _build_truth_row(submission: Submission, ids: dict[Submission, str]) -> Row:
    return {
        "submission_id": ids[submission],
        "label": "misconduct" if submission.misconduct_kind else "clean",
        "kind": submission.misconduct_kind,
        "case": submission.case_id,
        "related": submission.duplicate_of and ids[submission.duplicate_of],
        "look_alike": ";".join(submission.look_alikes),
        "country": submission.country,
    }


def _iter_authorship_rows(submission: Submission, submission_id: str) -> Iterator[Row]:
    for position, authorship in enumerate(submission.authorships, 1):
        yield {
            "submission_id": submission_id,
            "person_id": authorship.person,
            "position": position,
            "added_at": _to_day(submission, authorship.added_offset),
            "removed_at": _to_day(submission, authorship.removed_offset),
        }


def _iter_review_rows(submission: Submission, submission_id: str) -> Iterator[Row]:
    for review in submission.reviews:
        yield {
            "submission_id": submission_id,
            "reviewer_id": review.reviewer,
            "round": review.round,
            "suggested_by_author": review.suggested_by_author,
            "invited_at": _to_day(submission, review.invited_offset),
            "responded_at": _to_day(submission, review.responded_offset),
            "completed_at": _to_day(submission, review.completed_offset),
            "declined": False,
            "recommendation": review.recommendation,
            "text": review.text,
        }
    for invitation in submission.invitations:
        yield {
            "submission_id": submission_id,
            "reviewer_id": invitation.reviewer,
            "round": 1,
            "suggested_by_author": invitation.suggested_by_author,
            "invited_at": _to_day(submission, invitation.invited_offset),
            "responded_at": _to_day(submission, invitation.declined_offset),
            "declined": invitation.declined_offset is not None,
        }


def _iter_event_rows(log: EditorialLog, submission: Submission, submission_id: str) -> Iterator[Row]:
    rng, decided_offset = log.rng, submission.decided_offset

    def iter_session(
        person: Person, offset: float, action: str = "", operator: Person | None = None, ip_address: str = ""
    ) -> Iterator[Row]:
        """Yield a login and the optional `action`, from the device of `operator` (default: `person`)."""
        operator = operator or person
        is_traveling = log.sample_bool(TRAVEL_RATE)
        ip_address = ip_address or (
            log.population.generate_ip_address() if is_traveling else rng.choice(operator.ip_addresses)
        )
        session = {"person_id": person, "ip": ip_address, "device": rng.choice(operator.devices)}
        day = submission.submitted_day + offset
        yield session | {"at": day - rng.uniform(*LOGIN_MINUTES_RANGE) * MINUTE, "action": "login"}
        if action:
            yield session | {"at": day, "action": action, "submission_id": submission_id}

    yield from iter_session(submission.submitter, 0.0, "submit")
    if not decided_offset:
        return
    edit_offsets = {
        offset
        for authorship in submission.authorships
        for offset in (authorship.added_offset, authorship.removed_offset)
        if offset
    }
    if submission.reviews and submission.decision == ACCEPT:
        edit_offsets.add(submission.revised_offset)
    for _ in range(int(rng.expovariate(EARLY_EDIT_LAMBDA))):
        edit_offsets.add(rng.uniform(0, min(EARLY_EDIT_DAYS, decided_offset)))
    for offset in sorted(edit_offsets):
        yield from iter_session(submission.submitter, offset, "edit")
    for _ in range(int(rng.expovariate(STATUS_LOGIN_LAMBDA))):
        yield from iter_session(submission.submitter, rng.uniform(0, decided_offset))
    for authorship in submission.authorships:
        if log.sample_bool(CONFIRMATION_RATE):
            offset = authorship.added_offset + MIN_CONFIRMATION_DAYS + rng.expovariate(CONFIRMATION_LAMBDA)
            yield from iter_session(authorship.person, offset)
    for review in dict.fromkeys(submission.reviews):
        if review.entered_by is None and log.sample_bool(RESPONSE_LOGIN_RATE):
            # The delay keeps the login after the response.
            yield from iter_session(
                review.reviewer, review.responded_offset + LOGIN_MINUTES_RANGE[1] * MINUTE
            )
        yield from iter_session(review.reviewer, review.completed_offset, "review", review.entered_by)
    for person, offset, ip_address in submission.remote_logins:
        yield from iter_session(person, offset, ip_address=ip_address)
    yield from iter_session(submission.editor, decided_offset, "decide")


def _truncate_tables(tables: dict[str, pd.DataFrame], export_day: float) -> None:
    """Remove the rows and values dated after `export_day`, and sort the rows by time, in place."""
    for name, time_column in {"authorships": "added_at", "reviews": "invited_at", "events": "at"}.items():
        table = tables[name]
        tables[name] = table[table[time_column] <= export_day].sort_values(time_column, kind="stable")
    for name, time_column, dependent_columns in [
        ("submissions", "decided_at", ["decision"]),
        ("submissions", "published_at", []),
        ("authorships", "removed_at", []),
        ("reviews", "completed_at", ["recommendation", "text"]),
        ("reviews", "responded_at", []),
    ]:
        table = tables[name]
        table.loc[table[time_column].astype(float) > export_day, [time_column, *dependent_columns]] = None
    tables["reviews"]["declined"] &= tables["reviews"]["responded_at"].notna()


def _build_people_table(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return one row per person who appears in `tables`, sorted by `registered_at`."""
    appearances = pd.concat(
        tables[name][[person_column, time_column]].set_axis(["person", "day"], axis=1)
        for name, person_column, time_column in [
            ("submissions", "submitter_id", "submitted_at"),
            ("submissions", "editor_id", "submitted_at"),
            ("authorships", "person_id", "added_at"),
            ("reviews", "reviewer_id", "invited_at"),
            ("events", "person_id", "at"),
        ]
    )
    first_appearances = appearances.sort_values("day", kind="stable").drop_duplicates("person")
    people = pd.DataFrame(
        {
            "person_id": person,
            "name": person.name,
            "email": person.email,
            "affiliation": person.institution.name,
            "country": person.institution.country,
            "orcid": person.orcid,
            "registered_at": day - person.account_age_days,
        }
        for person, day in zip(first_appearances["person"], first_appearances["day"], strict=True)
    )
    return people.sort_values("registered_at", kind="stable")
