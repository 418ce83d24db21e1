"""Review manipulations that several kinds of misconduct share."""

import numpy as np

from ..core.arrays import Array, rank_within_groups
from ..core.log import Cases, Log
from ..core.sampling import LogNormal
from ..core.schema import ACCEPT, MAJOR, MINOR
from ..population.accounts import create_accounts, sample_authors, set_email_domains
from ..population.identities import draw_private_domains
from .indicators import sample_indicators

FAVOURABLE_PROBABILITIES = (0.5, 0.46, 0.04)  # Accept, minor revision, major revision.
FAST_REPORT_DAYS, SHORT_REPORT_WORDS = LogNormal(0.8, 1), LogNormal(60, 0.5)
MIN_RECYCLED_WORDS = 50
RECYCLED_SWAP_PROBABILITY = 0.5  # The case replaces the copied terms.
RECYCLED_REWORD_RANGE = (-0.3, 0.3)  # Clipped at 0, so half of the cases do not reword.

FAKE_REVIEW_INDICATORS = {
    "suggested": 0.8,
    "shared_ip": 0.5,
    "shared_device": 0.4,
    "new_account": 0.65,
    "fast": 0.65,
    "short": 0.6,
    "recycled": 0.4,
    "impersonation": 0.3,
    "private_domain": 0.2,
}
NEW_ACCOUNT_FACTOR = 0.002  # Multiplies `days_to_first_use`.
POOL_SIZE_RANGE, SUBMISSIONS_PER_EXTRA_ACCOUNT = (2, 5), 8  # Fake accounts per case; upper bound exclusive.
FAKE_REPORT_COUNT_PROBABILITIES = (0.35, 0.5, 0.15)  # One to three per submission.
ACCEPTANCE_PROBABILITY = 0.7  # The decision is changed to accept.
FAST_DURATION_FACTOR_RANGE = (0.4, 1)


def sample_from_pool(log: Log, cases: Cases, parent: Array, candidates: Array, pool_size: Array) -> Array:
    """Return per assignment one of its case's first `pool_size` candidates, distinct within a submission."""
    offset = log.rng.integers(pool_size)[parent] + rank_within_groups(parent)
    return candidates[cases.start[parent] + offset % pool_size[parent]]


def make_reports_favourable(log: Log, assignments: Array, fast: Array, short: Array) -> None:
    """Give the assignments positive recommendations. The masks `fast` and `short` cut duration and length."""
    rng = log.rng
    log.update_assignments(assignments, manipulated=True, recommendation=ACCEPT)
    log.reviews.recommendation[assignments] = rng.choice(
        [ACCEPT, MINOR, MAJOR], len(assignments), p=FAVOURABLE_PROBABILITIES
    )
    log.limit_review_days(assignments[fast], FAST_REPORT_DAYS.draw_values(rng, int(fast.sum())))
    word_count = SHORT_REPORT_WORDS.draw_values(rng, int(short.sum()))
    log.update_assignments(assignments[short], positive_tone=True, word_count=word_count)


def recycle_reports(log: Log, reports: Cases) -> None:
    """Make each case's reports copies of its first. `reports.ids` holds assignment ids."""
    reviews, rows = log.reviews, reports.ids
    reviews.word_count[rows] = reviews.word_count[rows].clip(MIN_RECYCLED_WORDS)
    reviews.source[rows] = np.where(reports.rank > 0, reports.broadcast_first(rows), -1)
    reviews.swap_rate[rows] = reports.broadcast_first(log.draw_mask(RECYCLED_SWAP_PROBABILITY, len(rows)))
    reviews.reword_rate[rows] = reports.broadcast_first(
        log.rng.uniform(*RECYCLED_REWORD_RANGE, len(rows))
    ).clip(0)


def inject_fake_reviews(log: Log, cases: Cases, ip: Array, device: Array) -> None:
    """Have the submissions reviewed by fake accounts whose operator uses `ip` and `device`."""
    rng, people, count = log.rng, log.people, len(cases)
    shows = sample_indicators(log, cases, FAKE_REVIEW_INDICATORS)
    templates = sample_authors(log, count)
    namesakes = create_accounts(log, templates, people.name[templates])
    accounts = np.where(shows["impersonation"], namesakes, create_accounts(log, templates))
    people.orcid[accounts[shows["impersonation"]]] = ""
    people.days_to_first_use[accounts[shows["new_account"]]] *= NEW_ACCOUNT_FACTOR
    changes_domain = shows["private_domain"] | shows["impersonation"]
    domains = np.where(
        shows["private_domain"],
        cases.broadcast_first(draw_private_domains(rng, count)),
        rng.choice(["gmail.com", "outlook.com", "163.com"], count),
    )
    set_email_domains(log, accounts[changes_domain], domains[changes_domain])

    pool_size = cases.broadcast_first(rng.integers(*POOL_SIZE_RANGE, count))
    pool_size = np.minimum(pool_size + cases.size // SUBMISSIONS_PER_EXTRA_ACCOUNT, cases.size)
    report_count = np.minimum(rng.choice([1, 2, 3], count, p=FAKE_REPORT_COUNT_PROBABILITIES), pool_size)
    parent, assignments = log.get_assignments(cases.ids, report_count)
    log.update_assignments(
        assignments,
        reviewer=sample_from_pool(log, cases, parent, accounts, pool_size),
        suggested=shows["suggested"][parent],
        ip=(ip * shows["shared_ip"])[parent],
        device=(device * shows["shared_device"])[parent],
    )
    make_reports_favourable(log, assignments, shows["fast"][parent], shows["short"][parent])
    recycle_reports(log, Cases(assignments, cases.case[parent]).filter_rows(shows["recycled"][parent]))
    log.accept_submissions(cases.ids[log.draw_mask(ACCEPTANCE_PROBABILITY, count)])
    factor = np.where(shows["fast"], rng.uniform(*FAST_DURATION_FACTOR_RANGE, count), 1)
    log.reschedule_submissions(cases.ids, factor=factor)
