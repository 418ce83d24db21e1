"""Fake reviewers, review mills and review rings."""

import numpy as np

from ..core.log import Cases, CaseSpec, Log
from ..core.sampling import LogNormal
from ..core.schema import MAJOR, MINOR
from ..population.accounts import create_random_accounts, create_second_accounts
from ..text.phrases import draw_citation_requests
from ..workflow.reciprocal_review import assign_reciprocal_reviewers
from .fake_reviews import inject_fake_reviews, make_reports_favourable, recycle_reports, sample_from_pool
from .indicators import label_misconduct, sample_indicators

FAKE_REVIEWER_CASES = CaseSpec(size=(1, 9), days=(60, 900))
AUTHOR_DROPOUT = 0.3
SELF_REVIEW_PROBABILITY = 0.12  # The author reviews under their own name,
SAME_ACCOUNT_PROBABILITY = 0.4  # and does so from the authoring account.

REVIEW_MILL_CASES = CaseSpec(size=(4, 20), days=(60, 500))
REVIEW_MILL_POOL_SIZE_RANGE = (2, 5)  # Accounts per case; upper bound exclusive.
REVIEW_MILL_WORDS, REVIEW_MILL_DAYS = LogNormal(140, 0.3), LogNormal(3, 1)

RING_CASES = CaseSpec(size=(4, 24), days=(120, 900), single_journal=True)
RING_INDICATORS = {"suggested": 0.65, "fast": 0.55, "short": 0.55, "recycled": 0.12}
RING_SUBMISSIONS_PER_TEAM_RANGE, RING_TEAM_COUNT_RANGE = (1.8, 4), (2, 7)
RING_FAST_REPORT_PROBABILITY = 0.7  # Per report, given the indicator.
RING_ACCEPTANCE_PROBABILITY = 0.7  # The decision is changed to accept.


def inject_fake_reviewers(log: Log, share: float) -> None:
    """Make authors review their own submissions, through fake accounts or under their own name."""
    submissions, people = log.submissions, log.people
    cases = log.reserve_cases(share, FAKE_REVIEWER_CASES, eligible=log.has_report())
    label_misconduct(log, cases, "fake_reviewer", "fake-reviewer")
    ids, count = cases.ids, len(cases)
    log.copy_authors(ids, cases.broadcast_first(ids), AUTHOR_DROPOUT)
    author = log.get_last_authors(ids)
    submissions.submitter[ids] = author
    submissions.ip[ids], submissions.device[ids] = people.home_ip[author], people.device[author]
    inject_fake_reviews(log, cases, people.home_ip[author], people.device[author])
    self_reviewed = cases.broadcast_first(log.draw_mask(SELF_REVIEW_PROBABILITY, count))
    same_account = cases.broadcast_first(log.draw_mask(SAME_ACCOUNT_PROBABILITY, count))
    reviewer = np.where(same_account, author, cases.broadcast_first(create_second_accounts(log, author)))
    parent, assignments = log.get_assignments(ids[self_reviewed], limit=1)
    log.update_assignments(assignments, reviewer=reviewer[self_reviewed][parent])


def inject_review_mills(log: Log, share: float) -> None:
    """Make a few accounts send one generic report, with the same citation request, to unrelated authors."""
    rng, reviews = log.rng, log.reviews
    cases = log.reserve_cases(share, REVIEW_MILL_CASES, eligible=log.has_report())
    label_misconduct(log, cases, "fake_reviewer", "review-mill")
    parent, assignments = log.get_assignments(cases.ids, limit=1)
    accounts = create_random_accounts(log, len(cases))
    pool_size = cases.broadcast_first(rng.integers(*REVIEW_MILL_POOL_SIZE_RANGE, len(cases)))
    reviewer = sample_from_pool(log, cases, parent, accounts, pool_size)
    log.update_assignments(assignments, reviewer=reviewer, manipulated=True)
    reviews.word_count[assignments] = REVIEW_MILL_WORDS.draw_values(rng, len(assignments))
    reviews.recommendation[assignments] = rng.choice([MINOR, MAJOR], len(assignments))
    recycle_reports(log, Cases(assignments, cases.case[parent]))
    requests = draw_citation_requests(rng, log.submissions.chinese[cases.ids])
    reviews.suffix[assignments] = cases.broadcast_first(requests)[parent]
    log.limit_review_days(assignments, REVIEW_MILL_DAYS.draw_values(rng, len(assignments)))


def inject_review_rings(log: Log, share: float) -> None:
    """Make real researchers exchange favourable reviews."""
    cases = log.reserve_cases(share, RING_CASES, eligible=log.has_report())
    label_misconduct(log, cases, "collusion", "ring")
    per_team = cases.broadcast_first(log.rng.uniform(*RING_SUBMISSIONS_PER_TEAM_RANGE, len(cases)))
    team_count = (cases.size / per_team).astype(int).clip(*RING_TEAM_COUNT_RANGE)
    parent, assignments = assign_reciprocal_reviewers(log, cases, team_count)
    shows = sample_indicators(log, cases, RING_INDICATORS)
    log.update_assignments(assignments, suggested=shows["suggested"][parent])
    fast = shows["fast"][parent] & log.draw_mask(RING_FAST_REPORT_PROBABILITY, len(assignments))
    make_reports_favourable(log, assignments, fast, shows["short"][parent])
    recycle_reports(log, Cases(assignments, cases.case[parent]).filter_rows(shows["recycled"][parent]))
    log.accept_submissions(cases.ids[log.draw_mask(RING_ACCEPTANCE_PROBABILITY, len(cases))])
