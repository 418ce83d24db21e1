"""Desk rejection, invitations, reports, revisions, decision and publication."""

import numpy as np

from ..core.arrays import Array, expand_groups, rank_within_groups
from ..core.log import Log
from ..core.profile import Profile
from ..core.sampling import LogNormal, draw_log_uniform, sample_group_members
from ..core.schema import ACCEPT, ACCEPTED, MAJOR, NULL_TIME, REJECT, REJECTED, WITHDRAWN

# Multipliers of a submission's durations.
EDITOR_DURATION_FACTOR, JOURNAL_DURATION_FACTOR = LogNormal(1, 0.2), LogNormal(1, 0.15)
FAST_EDITOR_PROBABILITY, FAST_EDITOR_FACTOR = 0.04, 0.45
FAST_EDITOR_THRESHOLD = 0.6  # Factor below which the `fast_editor` look-alike is tagged.
FAST_TRACK_PROBABILITY, FAST_TRACK_FACTOR_RANGE = 0.03, (0.15, 0.6)

# Durations in days, before those multipliers.
DESK_DECISION_DAYS = LogNormal(4, 1)
FIRST_INVITATION_DAYS, REINVITATION_DAYS, LATER_INVITATION_DAYS = (
    LogNormal(3.6, 0.8),
    LogNormal(2.5, 0.5),
    LogNormal(0.5, 1),
)
FIRST_RESPONSE_DAYS, LATER_RESPONSE_DAYS, MAX_RESPONSE_DAYS = LogNormal(0.7, 1.2), LogNormal(0.4, 1.2), 12
FIRST_REPORT_DAYS_GAMMA, LATER_REPORT_DAYS_GAMMA = (2.6, 6.1), (1.1, 9)  # Shape and scale.
DECISION_DAYS = LogNormal(3, 1.1)
# Median revision time if another round follows, and if none does.
FIRST_REVISION_DAYS, LATER_REVISION_DAYS, REVISION_SIGMA = (46, 40), (28, 15), 0.78
PUBLICATION_DAYS = LogNormal(30, 0.52)

# Latent scores. A submission's own quality has standard deviation 1.
SUBMITTER_QUALITY_SIGMA, DESK_NOISE_SIGMA, REVIEWER_NOISE_SIGMA = 0.4, 0.7, 0.65
DECISION_NOISE_SIGMA, JOURNAL_BIAS_SIGMA, ROUND_COUNT_NOISE_SIGMA = 0.3, 0.15, 0.5
ACCEPTANCE_RATE_WEIGHT, QUALITY_WEIGHT, EDITOR_LENIENCY_WEIGHT, SUGGESTED_REVIEWER_BIAS = 1.5, 0.7, 0.15, 0.4
RECOMMENDATION_CUTOFFS = (-1.6, -0.4, 0.7)  # On the negated score.
LATER_RECOMMENDATION_PROBABILITIES = (0.6, 0.31, 0.07, 0.02)  # For submissions that will be accepted.

REVIEWER_COUNT_PROBABILITIES = (0.014, 0.64, 0.32, 0.025, 0.001)  # One to five first-round reports.
ROUND_COUNT_PROBABILITIES = (0.41, 0.516, 0.061, 0.013)  # One to four rounds, if accepted.
REJECTED_SECOND_ROUND_PROBABILITY = 0.1
FIRST_REVISION_PROBABILITY, LATER_REVISION_PROBABILITY = (
    0.96,
    0.5,
)  # After an accepted submission's last round.
RETURNING_REVIEWER_PROBABILITY = 0.5  # For reviewers other than the first.
WITHDRAWAL_PROBABILITY = 0.04  # Among rejected submissions.
MAX_INVITATIONS_PER_REPORT = 5
EXPLICIT_DECLINE_PROBABILITY = 0.65  # Otherwise the invitation is unanswered.
EDITOR_POOL_PROBABILITY, EDITOR_POOL_SIZE, SUGGESTED_POOL_SIZE = 0.06, 12, 6

FIRST_REPORT_WORDS, FIRST_REPORT_WORDS_GAMMA = 417, (2.5, 0.5)
REVIEWER_LENGTH_FACTOR = LogNormal(1, 0.35)
LENGTH_FACTOR_BY_RECOMMENDATION = np.array([0.45, 0.9, 1.15, 1])
LATER_REPORT_WORDS, MAX_LATER_REPORT_WORDS = LogNormal(89, 1.35), 2000


def simulate_peer_review(log: Log, profile: Profile) -> None:
    """Fill `log.reviews` and decide every submission, even where that happens after `log.end_day`."""
    rng, submissions, reviews, people = log.rng, log.submissions, log.reviews, log.people
    count = len(submissions)
    duration_factor = _draw_duration_factors(log, profile)
    quality = (
        rng.normal(0, 1, count) + rng.normal(0, SUBMITTER_QUALITY_SIGMA, len(people))[submissions.submitter]
    )
    desk_score = quality + rng.normal(0, DESK_NOISE_SIGMA, count)
    desk_threshold = np.quantile(desk_score, (1 - profile.acceptance_rate) * profile.desk_rejection_rate)
    submissions.decision[:] = REJECTED
    submissions.decided_at[:] = submissions.submitted_at + DESK_DECISION_DAYS.draw_values(
        rng, count, duration_factor
    )

    ids = np.flatnonzero(desk_score >= desk_threshold)
    offset = (profile.acceptance_rate * count / len(ids) - 0.5) * ACCEPTANCE_RATE_WEIGHT
    rows = _simulate_first_round(
        log, profile, ids, duration_factor, quality - np.median(quality[ids]) + offset
    )
    recommendation_sum = np.bincount(reviews.submission[rows], reviews.recommendation[rows], count)[ids]
    rejection_score = recommendation_sum / np.bincount(reviews.submission[rows], minlength=count)[ids]
    editor_leniency = people.leniency[submissions.editor[ids]]
    rejection_score += (
        rng.normal(0, DECISION_NOISE_SIGMA, len(ids)) - EDITOR_LENIENCY_WEIGHT * editor_leniency
    )
    rejection_score += rng.normal(0, JOURNAL_BIAS_SIGMA, profile.journal_count)[submissions.journal[ids]]
    best = np.argsort(rejection_score)[: int(profile.acceptance_rate * count)]
    accepted = ids[best]
    submissions.decision[accepted] = ACCEPTED

    round_count = np.ones(count, int)
    round_count[ids] += log.draw_mask(REJECTED_SECOND_ROUND_PROBABILITY, len(ids))
    # Worse recommendations need more rounds.
    rank = np.argsort(np.argsort(rejection_score[best] + rng.normal(0, ROUND_COUNT_NOISE_SIGMA, len(best))))
    round_count[accepted] = np.sort(rng.choice(4, len(accepted), p=ROUND_COUNT_PROBABILITIES) + 1)[rank]
    for round_number in range(1, len(ROUND_COUNT_PROBABILITIES) + 1):
        continues = round_count > round_number
        _finish_round(log, rows, round_number == 1, continues, duration_factor)
        rows = _simulate_later_round(log, profile, rows[continues[reviews.submission[rows]]], duration_factor)

    publication_days = PUBLICATION_DAYS.draw_values(rng, len(accepted), profile.duration_factor**0.5)
    submissions.published_at[accepted] = submissions.decided_at[accepted] + publication_days
    withdrawn = (submissions.decision == REJECTED) & log.draw_mask(WITHDRAWAL_PROBABILITY, count)
    submissions.decision[withdrawn] = WITHDRAWN


def _draw_duration_factors(log: Log, profile: Profile) -> Array:
    """Return each submission's duration multiplier, from its publisher, journal and editor."""
    rng, submissions, person_count = log.rng, log.submissions, len(log.people)
    editor_factor = EDITOR_DURATION_FACTOR.draw_values(rng, person_count)
    editor_factor *= np.where(log.draw_mask(FAST_EDITOR_PROBABILITY, person_count), FAST_EDITOR_FACTOR, 1)
    journal_factor = JOURNAL_DURATION_FACTOR.draw_values(rng, profile.journal_count)
    factor = profile.duration_factor * journal_factor[submissions.journal] * editor_factor[submissions.editor]
    log.tag_look_alike(
        "fast_editor", np.flatnonzero(editor_factor[submissions.editor] < FAST_EDITOR_THRESHOLD)
    )
    fast_track = log.draw_mask(FAST_TRACK_PROBABILITY, len(factor))
    return factor * np.where(fast_track, draw_log_uniform(rng, *FAST_TRACK_FACTOR_RANGE, len(factor)), 1)


def _finish_round(
    log: Log, rows: Array, is_first_round: bool, continues: Array, duration_factor: Array
) -> None:
    """Advance `decided_at` past the reports in `rows`, the editor's decision and the authors' revision."""
    rng, submissions, reviews = log.rng, log.submissions, log.reviews
    ids = np.unique(reviews.submission[rows])
    last_report_at = np.zeros(len(submissions))
    np.maximum.at(last_report_at, reviews.submission[rows], reviews.completed_at[rows])
    submissions.decided_at[ids] = last_report_at[ids] + DECISION_DAYS.draw_values(
        rng, len(ids), duration_factor[ids]
    )
    probability = FIRST_REVISION_PROBABILITY if is_first_round else LATER_REVISION_PROBABILITY
    revised = (submissions.decision[ids] == ACCEPTED) & log.draw_mask(probability, len(ids)) | continues[ids]
    if is_first_round:
        submissions.revision_requested_at[ids[revised]] = submissions.decided_at[ids[revised]]
    median_days = np.where(continues[ids], *(FIRST_REVISION_DAYS if is_first_round else LATER_REVISION_DAYS))
    revision_days = LogNormal(1, REVISION_SIGMA).draw_values(
        rng, len(ids), median_days * duration_factor[ids]
    )
    submissions.decided_at[ids] += revision_days * revised


def _draw_reviewers(log: Log, profile: Profile, submission: Array) -> tuple[Array, Array]:
    """Return a reviewer for each invitation to `submission`, and whether the authors suggested them."""
    rng, people, submissions, count = log.rng, log.people, log.submissions, len(submission)
    reviewer = sample_group_members(
        rng, people.field, submissions.section[submission], people.invitation_weight
    )
    suggested = log.draw_mask(profile.suggestion_rate, count)
    # Editors and labs each reuse a small pool of reviewers.
    for pool_owner, uses_pool, pool_size in (
        (submissions.editor, log.draw_mask(EDITOR_POOL_PROBABILITY, count), EDITOR_POOL_SIZE),
        (log.get_last_authors(np.arange(len(submissions))), suggested, SUGGESTED_POOL_SIZE),
    ):
        slot = pool_owner[submission] * np.int64(pool_size) + rng.integers(pool_size, size=count)
        _, first_index, inverse = np.unique(slot, return_index=True, return_inverse=True)
        reviewer = np.where(uses_pool, reviewer[first_index][inverse], reviewer)
    return reviewer, suggested


def _simulate_first_round(
    log: Log, profile: Profile, ids: Array, duration_factor: Array, quality: Array
) -> Array:
    """Invite reviewers for `ids` until enough agree. Return the review rows that have a report."""
    rng, people, submissions = log.rng, log.people, log.submissions
    report_submission = ids[expand_groups(rng.choice(5, len(ids), p=REVIEWER_COUNT_PROBABILITIES) + 1)[0]]
    attempt_count = rng.geometric(1 - profile.decline_rate, len(report_submission)).clip(
        max=MAX_INVITATIONS_PER_REPORT
    )
    report, attempt = expand_groups(attempt_count)
    submission, count = report_submission[report], len(report)
    agreed = attempt == attempt_count[report] - 1
    reviewer, suggested = _draw_reviewers(log, profile, submission)

    submission_factor, reviewer_factor = duration_factor[submission], people.duration_factor[reviewer]
    delay = FIRST_INVITATION_DAYS.draw_values(rng, len(submissions), duration_factor)[submission]
    invited_at = submissions.submitted_at[submission] + delay
    invited_at += attempt * REINVITATION_DAYS.draw_values(rng, count, submission_factor)
    responded_at = invited_at + FIRST_RESPONSE_DAYS.draw_values(rng, count, reviewer_factor).clip(
        max=MAX_RESPONSE_DAYS
    )
    completed_at = (
        responded_at + rng.gamma(*FIRST_REPORT_DAYS_GAMMA, count) * submission_factor * reviewer_factor
    )
    score = (
        QUALITY_WEIGHT * quality[submission] + people.leniency[reviewer] + SUGGESTED_REVIEWER_BIAS * suggested
    )
    score += rng.normal(0, REVIEWER_NOISE_SIGMA, count)
    recommendation = np.digitize(-score, RECOMMENDATION_CUTOFFS)
    word_count = (
        FIRST_REPORT_WORDS * profile.report_length_factor * rng.gamma(*FIRST_REPORT_WORDS_GAMMA, count)
    )
    length_factor = REVIEWER_LENGTH_FACTOR.draw_values(rng, len(people))[reviewer]
    word_count *= length_factor * LENGTH_FACTOR_BY_RECOMMENDATION[recommendation]
    declined = ~agreed & log.draw_mask(EXPLICIT_DECLINE_PROBABILITY, count)
    rows = log.reviews.append_rows(
        count,
        submission=submission,
        reviewer=reviewer,
        assignment=np.arange(count),
        round=1,
        suggested=suggested,
        invited_at=invited_at,
        responded_at=np.where(agreed | declined, responded_at, NULL_TIME),
        completed_at=np.where(agreed, completed_at, NULL_TIME),
        declined=declined,
        recommendation=np.where(agreed, recommendation, -1),
        positive_tone=recommendation == ACCEPT,
        word_count=word_count,
    )
    return rows[agreed]


def _simulate_later_round(log: Log, profile: Profile, previous_rows: Array, duration_factor: Array) -> Array:
    """Reinvite at least one reviewer per submission from `previous_rows`. Return the new review rows."""
    rng, reviews = log.rng, log.reviews
    is_first = rank_within_groups(reviews.submission[previous_rows]) == 0
    rows = previous_rows[is_first | log.draw_mask(RETURNING_REVIEWER_PROBABILITY, len(previous_rows))]
    submission, count = reviews.submission[rows], len(rows)
    factor = duration_factor[submission] * log.people.duration_factor[reviews.reviewer[rows]]
    invited_at = log.submissions.decided_at[submission] + LATER_INVITATION_DAYS.draw_values(rng, count)
    responded_at = invited_at + LATER_RESPONSE_DAYS.draw_values(rng, count, factor)
    recommendation = np.where(
        log.submissions.decision[submission] == ACCEPTED,
        rng.choice(4, count, p=LATER_RECOMMENDATION_PROBABILITIES),
        rng.integers(MAJOR, REJECT + 1, count),
    )
    return reviews.copy_rows(
        rows,
        round=reviews.round[rows] + 1,
        invited_at=invited_at,
        responded_at=responded_at,
        completed_at=responded_at + rng.gamma(*LATER_REPORT_DAYS_GAMMA, count) * factor,
        recommendation=recommendation,
        positive_tone=recommendation == ACCEPT,
        word_count=LATER_REPORT_WORDS.draw_values(rng, count, profile.report_length_factor).clip(
            max=MAX_LATER_REPORT_WORDS
        ),
    )
