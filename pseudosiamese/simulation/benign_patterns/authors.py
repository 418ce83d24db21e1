"""Honest author lists and submitters that resemble a paper mill."""

import numpy as np

from ..core.arrays import expand_groups
from ..core.log import CaseSpec, Log
from ..core.sampling import draw_log_uniform
from ..core.schema import ACCEPTED
from ..population.accounts import (
    create_accounts,
    create_random_accounts,
    create_second_accounts,
    sample_authors,
    set_email_domains,
)
from ..population.identities import draw_private_domains
from ..workflow.events import REVISION_UPLOAD_RANGE

LARGE_LAB_SHARE, LARGE_LAB_CASES = 0.025, CaseSpec(size=(5, 30), days=(60, 400))
LAB_MEMBERS_PER_SUBMISSION = 2
LAB_AUTHOR_COUNT_RANGE = (2, 7)  # Besides the head; upper bound exclusive.
CONSORTIUM_SHARE, CONSORTIUM_CASES = 0.006, CaseSpec(size=(1, 6), days=(30, 400))
CONSORTIUM_SIZE_RANGE, CONSORTIUM_DROPOUT = (15, 80), 0.15

# Name: share, cases.
THIRD_PARTIES = {
    "secretary": (0.015, CaseSpec(size=(3, 12), days=(200, 1500))),
    "editing_agency": (0.012, CaseSpec(size=(4, 30), days=(200, 1500))),
    "journal_staff": (0.008, CaseSpec(size=(3, 30), days=(200, 1500), single_journal=True)),
}
DEPARTMENT_LAB_COUNT, DEPARTMENT_DROPOUT = 4, 0.3  # The labs that one secretary serves.
OWN_ACCOUNT_PROBABILITY = 0.75  # Otherwise the third party uses the author's account.
STAFF_ENTERS_REPORT_PROBABILITY = 0.4

ADDED_AUTHOR_SHARE, ADDED_AUTHOR_GEOMETRIC_P = 0.025, 0.65
EXTERNAL_ADDED_AUTHOR_PROBABILITY = 0.3
REPLACED_ACCOUNT_SHARE = 0.004  # For each of the two causes.


def add_large_labs(log: Log) -> None:
    """Make one lab submit many times in a short period."""
    rng, submissions, people = log.rng, log.submissions, log.people
    cases = log.reserve_cases(LARGE_LAB_SHARE, LARGE_LAB_CASES)
    head = cases.broadcast_first(log.get_last_authors(cases.ids))
    templates = np.repeat(head, LAB_MEMBERS_PER_SUBMISSION)
    members = create_accounts(log, templates)
    for column in ("lab", "ip"):
        people[column][members] = people[column][templates]
    parent, _ = expand_groups(rng.integers(*LAB_AUTHOR_COUNT_RANGE, len(cases)))
    offset = rng.integers(LAB_MEMBERS_PER_SUBMISSION * cases.size[parent])
    authors = members[LAB_MEMBERS_PER_SUBMISSION * cases.start[parent] + offset]
    log.set_authors(cases.ids, np.r_[parent, np.arange(len(cases))], np.r_[authors, head])
    submissions.field[cases.ids] = cases.broadcast_first(submissions.field[cases.ids])
    log.tag_look_alike("large_lab", cases.ids)


def add_consortia(log: Log) -> None:
    """Give a few related submissions a very long author list."""
    cases = log.reserve_cases(CONSORTIUM_SHARE, CONSORTIUM_CASES)
    first_ids = cases.ids[cases.rank == 0]
    parent, _ = expand_groups(draw_log_uniform(log.rng, *CONSORTIUM_SIZE_RANGE, len(first_ids)).astype(int))
    log.add_authors(first_ids[parent], sample_authors(log, len(parent)))
    log.copy_authors(cases.ids, cases.broadcast_first(cases.ids), CONSORTIUM_DROPOUT)
    log.tag_look_alike("consortium", cases.ids)


def add_third_party_submitters(log: Log) -> None:
    """Make a secretary, an editing agency or the journal's staff submit on the authors' behalf."""
    submissions, people = log.submissions, log.people
    for name, (share, spec) in THIRD_PARTIES.items():
        cases = log.reserve_cases(share, spec)
        ids, count = cases.ids, len(cases)
        if name == "secretary":
            head = cases.broadcast_first(log.get_last_authors(ids))
            agent = cases.broadcast_first(create_accounts(log, head))
            parent, _ = log.get_authors(ids)
            authors = create_accounts(log, head[parent])
            people.lab[authors] = people.lab[authors[np.searchsorted(parent, parent)]]
            log.set_authors(ids, parent, authors)
            log.copy_authors(ids, ids[cases.start + cases.rank % DEPARTMENT_LAB_COUNT], DEPARTMENT_DROPOUT)
        else:
            agent = cases.broadcast_first(create_random_accounts(log, count))
            set_email_domains(log, agent, cases.broadcast_first(draw_private_domains(log.rng, count)))
        uses_own_account = cases.broadcast_first(log.draw_mask(OWN_ACCOUNT_PROBABILITY, count))
        submissions.submitter[ids[uses_own_account]] = agent[uses_own_account]
        submissions.ip[ids], submissions.device[ids] = people.ip[agent], people.device[agent]
        log.tag_look_alike(name, ids)
        if name == "journal_staff":
            parent, assignments = log.get_assignments(
                ids, log.draw_mask(STAFF_ENTERS_REPORT_PROBABILITY, count)
            )
            log.update_assignments(
                assignments, ip=people.ip[agent[parent]], device=people.device[agent[parent]]
            )
            log.tag_look_alike("staff_acting_for_both", ids[parent])


def add_authors_at_revision(log: Log) -> None:
    """Add authors during a revision, as happens when a reviewer requests more work."""
    rng, requested_at = log.rng, log.submissions.revision_requested_at
    ids = log.reserve_cases(ADDED_AUTHOR_SHARE, eligible=requested_at < log.end_day).ids
    revision_days = (log.submissions.decided_at - requested_at)[ids] * rng.uniform(
        *REVISION_UPLOAD_RANGE, len(ids)
    )
    added_at = requested_at[ids] + revision_days
    parent, _ = expand_groups(rng.geometric(ADDED_AUTHOR_GEOMETRIC_P, len(ids)))
    colleagues = create_accounts(log, log.get_first_authors(ids)[parent])
    is_external = log.draw_mask(EXTERNAL_ADDED_AUTHOR_PROBABILITY, len(parent))
    log.add_authors(
        ids[parent], np.where(is_external, sample_authors(log, len(parent)), colleagues), added_at[parent]
    )
    log.tag_look_alike("authors_added_on_request", ids[added_at < log.end_day])


def replace_author_accounts(log: Log) -> None:
    """Swap the first author's account after acceptance, for a corrected name or an account merge."""
    submissions, authorships = log.submissions, log.authorships
    for name in ("corrected_name", "merged_accounts"):
        published = (submissions.decision == ACCEPTED) & (submissions.published_at < log.end_day)
        ids = log.reserve_cases(REPLACED_ACCOUNT_SHARE, eligible=published).ids
        replaced_at = np.full(len(submissions), np.nan)
        replaced_at[ids] = log.rng.uniform(submissions.decided_at[ids], submissions.published_at[ids])
        rows = np.flatnonzero((authorships.position == 1) & ~np.isnan(replaced_at[authorships.submission]))
        accounts = create_second_accounts(log, authorships.person[rows])
        if name == "corrected_name":
            log.people.name[accounts] = [old.replace(" ", " A. ", 1) for old in log.people.name[accounts]]
        authorships.copy_rows(rows, person=accounts, added_at=replaced_at[authorships.submission[rows]])
        authorships.removed_at[rows] = replaced_at[authorships.submission[rows]]
        log.tag_look_alike(name, ids)
