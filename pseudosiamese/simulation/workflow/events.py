"""The access events that a log implies: who acted, when, from which IP address and on which device."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.log import Log
from ..core.sampling import hash_to_uniform
from ..core.schema import MIN_SYNTHETIC_CODE, hash_to_code

ACTIONS = ("login", "submit", "edit", "review", "decide")
LOGIN, SUBMIT, EDIT, REVIEW, DECIDE = range(5)

PRIOR_LOGIN_PROBABILITY, PRIOR_LOGIN_DAYS_RANGE = 0.5, (0.002, 0.04)  # Before a submission or a report.
REVISION_UPLOAD_RANGE = (0.3, 0.7)  # Fraction of the time from revision request to decision.
STATUS_LOGINS_PER_SUBMISSION = 0.7
COAUTHOR_LOGIN_PROBABILITY, COAUTHOR_LOGIN_MEAN_DAYS = 0.15, 2
RESPONSE_LOGIN_PROBABILITY = 0.25  # On answering an invitation.
AT_HOME_PROBABILITY = 0.35  # Per event.
HOME_DEVICE_PROBABILITY, DYNAMIC_IP_PROBABILITY = 0.6, 0.5  # Per person.
DYNAMIC_IP_LIFETIME_DAYS, STATIC_IP_LIFETIME_DAYS, DEVICE_LIFETIME_DAYS = 90, 2000, 900


def draw_events(log: Log, selected: Array) -> pd.DataFrame:
    """Return the events of the submissions in the mask `selected`.

    Columns: `at` in days, and the integer codes action, submission, person, ip and device.
    """
    events = pd.concat(_iter_events(log, selected), ignore_index=True)
    events = _fill_connections(log, events[(events["person"] >= 0) & (events["at"] < log.end_day)])
    sessions = events[
        events["action"].isin([SUBMIT, REVIEW]) & log.draw_mask(PRIOR_LOGIN_PROBABILITY, len(events))
    ]
    login_at = sessions["at"] - log.rng.uniform(*PRIOR_LOGIN_DAYS_RANGE, len(sessions))
    events = pd.concat([events, sessions.assign(at=login_at, action=np.int8(LOGIN))], ignore_index=True)
    return events.assign(submission=events["submission"].mask(events["action"] == LOGIN, -1))


def _build_events(
    action: int, ids: Array, person: Array, at: Array, ip: Any = 0, device: Any = 0
) -> pd.DataFrame:
    columns = {"action": np.int8(action), "submission": ids, "person": person, "ip": ip, "device": device}
    return pd.DataFrame(columns).astype(dict.fromkeys(["submission", "ip", "device"], np.int32)).assign(at=at)


def _iter_events(log: Log, selected: Array) -> Iterator[pd.DataFrame]:
    rng, submissions, reviews, authorships = log.rng, log.submissions, log.reviews, log.authorships
    submitted_at, requested_at, decided_at = (
        submissions.submitted_at,
        submissions.revision_requested_at,
        submissions.decided_at,
    )
    selected_ids = np.flatnonzero(selected)
    revised = selected_ids[decided_at[selected_ids] > requested_at[selected_ids]]
    revision_days = (decided_at - requested_at)[revised] * rng.uniform(*REVISION_UPLOAD_RANGE, len(revised))
    added_late = selected[authorships.submission] & (
        authorships.added_at > submitted_at[authorships.submission] + 1
    )
    polled = np.repeat(selected_ids, rng.poisson(STATUS_LOGINS_PER_SUBMISSION, len(selected_ids)))
    poll_days = np.nan_to_num(decided_at - submitted_at)[polled] * rng.random(len(polled))
    for action, ids, at in (
        (SUBMIT, selected_ids, submitted_at[selected_ids]),
        (EDIT, revised, requested_at[revised] + revision_days),
        (EDIT, authorships.submission[added_late], authorships.added_at[added_late]),
        (LOGIN, polled, submitted_at[polled] + poll_days),
    ):
        yield _build_events(
            action, ids, submissions.submitter[ids], at, submissions.ip[ids], submissions.device[ids]
        )

    # Some co-authors log in to confirm authorship. A paper mill does that for them, from its own connection.
    rows = np.flatnonzero(
        selected[authorships.submission] & log.draw_mask(COAUTHOR_LOGIN_PROBABILITY, len(authorships))
    )
    ids = authorships.submission[rows]
    at = np.fmax(authorships.added_at[rows], submitted_at[ids]) + rng.exponential(
        COAUTHOR_LOGIN_MEAN_DAYS, len(rows)
    )
    is_mill = submissions.kind[ids] == "mill"
    yield _build_events(
        LOGIN,
        ids,
        authorships.person[rows],
        at,
        submissions.ip[ids] * is_mill,
        submissions.device[ids] * is_mill,
    )

    for action, at, probability in (
        (REVIEW, reviews.completed_at, 1),
        (LOGIN, reviews.responded_at, RESPONSE_LOGIN_PROBABILITY),
    ):
        rows = np.flatnonzero(
            selected[reviews.submission] & ~reviews.deleted & log.draw_mask(probability, len(at))
        )
        ids, person = reviews.submission[rows], reviews.reviewer[rows]
        yield _build_events(action, ids, person, at[rows], reviews.ip[rows], reviews.device[rows])
    yield _build_events(DECIDE, selected_ids, submissions.editor[selected_ids], decided_at[selected_ids])


def _fill_connections(log: Log, events: pd.DataFrame) -> pd.DataFrame:
    """Replace code 0 in `ip` and `device` with the person's own. Home IP addresses and devices rotate."""
    people = log.people
    person, at, ip, device = (events[name].to_numpy() for name in ("person", "at", "ip", "device"))
    at_home = log.draw_mask(AT_HOME_PROBABILITY, len(events))
    is_dynamic = hash_to_uniform(people.home_ip[person]) < DYNAMIC_IP_PROBABILITY
    lifetime_days = np.where(is_dynamic, DYNAMIC_IP_LIFETIME_DAYS, STATIC_IP_LIFETIME_DAYS)
    home_ip = _rotate_codes(people.home_ip[person], at, lifetime_days)
    ip = np.where(ip > 0, ip, np.where(at_home, home_ip, people.ip[person]))
    on_home_device = at_home & (hash_to_uniform(person, salt=1) < HOME_DEVICE_PROBABILITY)
    device = np.where(
        device > 0, device, np.where(on_home_device, people.home_device[person], people.device[person])
    )
    device = _rotate_codes(device, at, DEVICE_LIFETIME_DAYS)
    return events.assign(ip=ip.astype(np.int32), device=device.astype(np.int32))


def _rotate_codes(codes: Array, at: Array, lifetime_days: Array | int) -> Array:
    """Map each synthetic code to a new one every `lifetime_days`. Codes of a real log are unchanged."""
    period = (at / lifetime_days + hash_to_uniform(codes, salt=2)).astype(np.int64)
    return np.where(codes < MIN_SYNTHETIC_CODE, codes, hash_to_code(codes, period))
