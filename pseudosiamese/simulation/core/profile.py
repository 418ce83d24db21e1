"""The publisher-level parameters that a seed determines."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .sampling import draw_log_uniform

WHOLE_TABLE = ""  # Column name that stands for the entire table.
# Probability that an export lacks each table or column.
MISSING_PROBABILITIES = {
    "submissions": {"journal": 0.03, "section": 0.2, "title": 0.02, "abstract": 0.15, "submitter_id": 0.2}
    | {"editor_id": 0.1, "published_at": 0.3, "previous_id": 0.5},
    "people": {WHOLE_TABLE: 0.05, "email": 0.12, "affiliation": 0.12, "country": 0.15, "orcid": 0.35}
    | {"registered_at": 0.3},
    "authorships": {WHOLE_TABLE: 0.03, "position": 0.1, "added_at": 0.4},
    "reviews": {WHOLE_TABLE: 0.05, "round": 0.08, "suggested_by_author": 0.35, "invited_at": 0.12}
    | {"responded_at": 0.25, "declined": 0.2, "recommendation": 0.08, "text": 0.25},
    "events": {WHOLE_TABLE: 0.45, "submission_id": 0.1, "ip": 0.1, "device": 0.3},
}
LATEST_END_DAY = float(np.datetime64("2026-06-30").astype(int))
SUBMISSION_COUNT_RANGE = (400, 8000)
MISCONDUCT_SHARE_RANGE = (0, 0.2)
NO_MISCONDUCT_PROBABILITY = 0.1


@dataclass(frozen=True)
class Profile:
    """A publisher's size, workflow and export format. Shares and rates are in [0, 1]."""

    submission_count: int
    misconduct_share: float
    journal_count: int
    end_day: float
    span_days: float
    log_growth: float  # Logarithm of the last day's submission rate over the first day's.
    duration_factor: float  # Relative to PeerJ.
    acceptance_rate: float
    desk_rejection_rate: float  # Among rejected submissions.
    chinese_share: float
    submissions_per_lab: float
    submissions_per_editor: float
    invitation_weight_sigma: float  # Larger values concentrate invitations on fewer reviewers.
    decline_rate: float
    suggestion_rate: float
    on_demand_account_share: float  # Accounts created by a submission or an invitation.
    orcid_share: float
    free_email_share: float
    report_length_factor: float  # Relative to PeerJ.
    utc_offset_days: float
    has_fingerprints: bool  # Otherwise `device` is a user-agent string that many people share.
    has_initial_added_at: bool  # Whether the original authors have an `added_at` too.
    exports_revise_decision: bool
    has_time_of_day: bool
    anonymous_reviewer_share: float
    missing_columns: frozenset[tuple[str, str]]  # (table, column or WHOLE_TABLE)


def draw_profile(rng: Generator, submission_count: int | None, misconduct_share: float | None) -> Profile:
    """Draw each field from its prior. `submission_count` and `misconduct_share` override it unless None."""
    # Drawn even when overridden, so that the other fields depend on the seed alone.
    count = int(draw_log_uniform(rng, *SUBMISSION_COUNT_RANGE))
    share = rng.uniform(*MISCONDUCT_SHARE_RANGE) * (rng.random() > NO_MISCONDUCT_PROBABILITY)
    count = count if submission_count is None else submission_count
    return Profile(
        submission_count=count,
        misconduct_share=share if misconduct_share is None else misconduct_share,
        journal_count=int(draw_log_uniform(rng, 1, 1.5 + np.sqrt(count) / 7)),
        end_day=np.floor(LATEST_END_DAY - rng.uniform(0, 1000)),
        span_days=365 * draw_log_uniform(rng, 1.5, 7),
        log_growth=rng.uniform(-0.4, 1.6),
        duration_factor=draw_log_uniform(rng, 0.55, 1.9),
        acceptance_rate=rng.uniform(0.15, 0.8),
        desk_rejection_rate=rng.uniform(0.1, 0.6),
        chinese_share=[0.0, 1.0, rng.uniform(0.2, 0.6)][rng.choice(3, p=[0.6, 0.15, 0.25])],
        submissions_per_lab=draw_log_uniform(rng, 0.7, 4),
        submissions_per_editor=draw_log_uniform(rng, 5, 80),
        invitation_weight_sigma=rng.uniform(0.3, 1.7),
        decline_rate=rng.uniform(0.15, 0.55),
        suggestion_rate=[rng.uniform(0.02, 0.15), rng.uniform(0.3, 0.5)][int(rng.random() < 0.25)],
        on_demand_account_share=[rng.uniform(0.1, 0.4), rng.uniform(0.7, 0.97)][int(rng.random() < 0.55)],
        orcid_share=rng.uniform(0.15, 0.8),
        free_email_share=rng.uniform(0.1, 0.5),
        report_length_factor=draw_log_uniform(rng, 0.55, 1.4),
        utc_offset_days=rng.uniform(-0.35, 0.4),
        has_fingerprints=rng.random() < 0.6,
        has_initial_added_at=rng.random() < 0.6,
        exports_revise_decision=rng.random() < 0.5,
        has_time_of_day=rng.random() < 0.7,
        anonymous_reviewer_share=rng.uniform(0.1, 0.62) * (rng.random() < 0.15),
        missing_columns=frozenset(
            (table, column)
            for table, columns in MISSING_PROBABILITIES.items()
            for column, probability in columns.items()
            if rng.random() < probability
        ),
    )
