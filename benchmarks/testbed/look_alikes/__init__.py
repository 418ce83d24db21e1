"""Look-alikes: honest behaviour that resembles misconduct.

Each injector modifies the log for one case, and returns the submissions to tag.
"""

from collections import defaultdict
from contextlib import suppress

from ..editorial_log import EditorialLog, InsufficientSubmissionsError
from ..records import REJECT
from . import authors, reviewers

MIN_GATEWAY_SUBMITTERS = 4  # Distinct submitters behind one campus gateway.
FAST_SECOND_ROUND_DAYS = 1


def inject_look_alikes(log: EditorialLog) -> None:
    for name, (inject_case, cases_per_thousand) in (authors.INJECTORS | reviewers.INJECTORS).items():
        for _ in range(int(cases_per_thousand * len(log.submissions) / 1000 + log.rng.random())):
            with suppress(InsufficientSubmissionsError):
                for submission in inject_case(log):
                    submission.look_alikes.append(name)


def label_incidental_look_alikes(log: EditorialLog) -> None:
    """Tag the honest submissions with the look-alikes that occur without injection."""
    population = log.population
    shared_ip_addresses = {*population.carrier_ip_addresses, *population.vpn_ip_addresses}
    submitters_by_institution = defaultdict(set)
    for submission in log.submissions:
        submitters_by_institution[submission.submitter.institution].add(submission.submitter)
    for submission in log.submissions:
        if submission.misconduct_kind:
            continue
        submitter, reviews = submission.submitter, submission.reviews
        submitter_count = len(submitters_by_institution[submitter.institution])
        conditions = {
            "campus_gateway": submitter.institution.has_gateway and submitter_count >= MIN_GATEWAY_SUBMITTERS,
            "carrier_or_vpn": submitter.ip_addresses[-1] in shared_ip_addresses,
            "common_browser": submitter.devices[0] in population.common_devices,
            "numeric_mailboxes": sum(author.email[0].isdigit() for author in submission.authors) > 1,
            "desk_rejection": submission.decision == REJECT and not reviews,
            "fast_second_round": any(
                review.round > 1 and review.completed_offset - review.invited_offset < FAST_SECOND_ROUND_DAYS
                for review in reviews
            ),
            "new_suggested_reviewer": any(
                review.suggested_by_author and not review.reviewer.account_age_days for review in reviews
            ),
        }
        submission.look_alikes += [name for name, is_met in conditions.items() if is_met]
