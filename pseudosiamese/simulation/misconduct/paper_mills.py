"""Paper mills: a broker writes submissions to order and submits them under its customers' names."""

import numpy as np

from ..core.arrays import Array, expand_groups, format_integers, join_keys
from ..core.log import Cases, CaseSpec, Log
from ..core.sampling import draw_log_uniform
from ..population.accounts import create_accounts, create_random_accounts, sample_authors, set_email_domains
from ..population.identities import draw_private_domains
from ..text.phrases import draw_tortured_sentences
from .fake_reviews import inject_fake_reviews
from .indicators import label_misconduct, sample_indicators

MILL_CASES = CaseSpec(size=(4, 60), days=(20, 600))
SINGLE_JOURNAL_PROBABILITY = 0.5  # Per publisher.
MILL_INDICATORS = {
    "template": 0.7,
    "shared_ip": 0.55,
    "shared_device": 0.45,
    "new_accounts": 0.6,
    "private_domain": 0.25,
    "numbered_emails": 0.25,
    "unrelated_authors": 0.55,
    "agent": 0.25,
    "sold_authorships": 0.35,
    "batches": 0.45,
    "recurring_author": 0.3,
    "fake_reviews": 0.35,
    "tortured_phrases": 0.12,
}
# Upper bounds exclusive.
AUTHOR_COUNT_RANGE, BATCH_SIZE_RANGE, BUYER_COUNT_RANGE = (2, 8), (2, 7), (1, 4)
NEW_ACCOUNT_DAYS_RANGE = (0.01, 2)  # From registration to first use.
COAUTHOR_PRIVATE_DOMAIN_PROBABILITY = 0.7  # Given the indicator; the first author always uses it.
SUBMISSIONS_PER_EXTRA_IP = 10  # A large mill uses a few adjacent IP addresses.
COPY_RATE_RANGE, SWAP_RATE_RANGE, REWORD_RATE_RANGE = (0.5, 1), (0.55, 0.95), (0, 0.5)
BATCH_MEAN_DELAY_DAYS = 0.3
ACCEPTANCE_PROBABILITY = 0.2  # The decision is changed to accept.

OPEN_DECISION_DAYS = 60  # An undecided submission counts as decided this long after the log ends.
SALE_AT_REVISION_PROBABILITY = 0.5  # Otherwise in proof.
REVISION_SALE_RANGE = (0.05, 0.4)  # Fraction of the review time that remains.
PROOF_SALE_RANGE = (0.1, 0.7)  # Fraction of the time from decision to publication.
SECOND_AUTHOR_REMOVAL_PROBABILITY = 0.35


def inject_paper_mills(log: Log, share: float) -> None:
    rng, submissions = log.rng, log.submissions
    spec = MILL_CASES._replace(single_journal=rng.random() < SINGLE_JOURNAL_PROBABILITY)
    cases = log.reserve_cases(share, spec)
    label_misconduct(log, cases, "mill", "mill")
    ids, count = cases.ids, len(cases)
    shows = sample_indicators(log, cases, MILL_INDICATORS)
    _create_customers(log, cases, shows)
    agent = cases.broadcast_first(create_random_accounts(log, count))
    submissions.submitter[ids[shows["agent"]]] = agent[shows["agent"]]

    ip, device = cases.broadcast_first(log.draw_codes(count)), cases.broadcast_first(log.draw_codes(count))
    ip ^= rng.integers(1 + cases.size // SUBMISSIONS_PER_EXTRA_IP)
    submissions.ip[ids], submissions.device[ids] = ip * shows["shared_ip"], device * shows["shared_device"]

    templated = cases.filter_rows(shows["template"])
    submissions.source[templated.ids] = np.where(
        templated.rank > 0, templated.broadcast_first(templated.ids), -1
    )
    submissions.copy_rate[ids] = cases.broadcast_first(rng.uniform(*COPY_RATE_RANGE, count))
    submissions.swap_rate[ids] = cases.broadcast_first(rng.uniform(*SWAP_RATE_RANGE, count))
    submissions.reword_rate[ids] = cases.broadcast_first(rng.uniform(*REWORD_RATE_RANGE, count))
    # A mill writes in one field, regardless of the journal's scope.
    submissions.field[ids] = cases.broadcast_first(rng.choice(submissions.field, count))
    tortured = ids[shows["tortured_phrases"]]
    submissions.suffix[tortured] = draw_tortured_sentences(rng, submissions.chinese[tortured])

    _submit_in_batches(log, cases.filter_rows(shows["batches"]))
    reviewed = log.has_report()[ids]
    faked = shows["fake_reviews"] & reviewed
    inject_fake_reviews(log, cases.filter_rows(faked), ip[faked], device[faked])
    log.accept_submissions(ids[reviewed & log.draw_mask(ACCEPTANCE_PROBABILITY, count)])
    _add_paying_authors(log, ids[shows["sold_authorships"] & reviewed])


def _create_customers(log: Log, cases: Cases, shows: dict[str, Array]) -> None:
    """Replace the submissions' authors with new accounts that have the indicators in `shows`."""
    rng, people, count = log.rng, log.people, len(cases)
    parent, rank = expand_groups(rng.integers(*AUTHOR_COUNT_RANGE, count))
    unrelated = shows["unrelated_authors"][parent] & (rank > 0)
    templates = np.where(
        unrelated, sample_authors(log, len(parent)), log.get_first_authors(cases.ids)[parent]
    )
    customers = create_accounts(log, templates)
    new_accounts = customers[shows["new_accounts"][parent]]
    people.days_to_first_use[new_accounts] = draw_log_uniform(rng, *NEW_ACCOUNT_DAYS_RANGE, len(new_accounts))

    numbered = np.flatnonzero(shows["numbered_emails"][parent])
    stems = np.array(
        [domain[:4] for domain in cases.broadcast_first(draw_private_domains(rng, count))], object
    )
    providers = cases.broadcast_first(
        rng.choice(np.array(["@163.com", "@gmail.com", "@outlook.com"], object), count)
    )
    local_parts = stems[parent[numbered]] + format_integers(100 + numbered)
    people.email[customers[numbered]] = local_parts + providers[parent[numbered]]
    hosted = shows["private_domain"][parent] & (
        (rank == 0) | log.draw_mask(COAUTHOR_PRIVATE_DOMAIN_PROBABILITY, len(parent))
    )
    domains = cases.broadcast_first(draw_private_domains(rng, count))
    set_email_domains(log, customers[hosted], domains[parent[hosted]])

    recurring_author = cases.broadcast_first(customers[rank == 1])[parent]
    is_recurring = shows["recurring_author"][parent] & (rank == 1)
    log.set_authors(cases.ids, parent, np.where(is_recurring, recurring_author, customers))


def _submit_in_batches(log: Log, cases: Cases) -> None:
    """Move each submission to shortly after the first of its batch."""
    count = len(cases)
    batch_size = cases.broadcast_first(log.rng.integers(*BATCH_SIZE_RANGE, count))
    batch_start = log.submissions.submitted_at[cases.ids[np.arange(count) - cases.rank % batch_size]]
    submitted_at = batch_start + log.rng.exponential(BATCH_MEAN_DELAY_DAYS, count)
    log.reschedule_submissions(cases.ids, np.minimum(submitted_at, log.end_day))


def _add_paying_authors(log: Log, ids: Array) -> None:
    """Add authors at revision or after acceptance, sometimes removing the second author."""
    rng, submissions, authorships, count = log.rng, log.submissions, log.authorships, len(ids)
    decided_at = np.fmin(submissions.decided_at[ids], log.end_day + OPEN_DECISION_DAYS)
    review_days, proof_days = (
        decided_at - submissions.submitted_at[ids],
        submissions.published_at[ids] - decided_at,
    )
    at_revision = decided_at - review_days * rng.uniform(*REVISION_SALE_RANGE, count)
    in_proof = decided_at + proof_days * rng.uniform(*PROOF_SALE_RANGE, count)
    added_at = np.where(
        np.isnan(in_proof) | log.draw_mask(SALE_AT_REVISION_PROBABILITY, count), at_revision, in_proof
    )
    parent, rows = join_keys(authorships.submission, ids)
    removed = (authorships.position[rows] == 2) & log.draw_mask(SECOND_AUTHOR_REMOVAL_PROBABILITY, len(rows))
    authorships.removed_at[rows[removed]] = added_at[parent[removed]]
    parent, _ = expand_groups(rng.integers(*BUYER_COUNT_RANGE, count))
    log.add_authors(ids[parent], create_random_accounts(log, len(parent)), added_at[parent])
