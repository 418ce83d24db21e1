"""Honest accounts that resemble false identities."""

import numpy as np

from ..core.log import Log
from ..population.accounts import create_accounts, create_second_accounts, sample_authors

ACCOUNT_CHANGE_PROBABILITIES = {"second_account": 0.02, "new_employer": 0.025}  # Per person.
SAME_EMAIL_PROBABILITY = 0.25  # A second account's email differs only in capitalization.
MISSING_ORCID_PROBABILITY = 0.4
PLACEHOLDER_SHARE_RANGE = (0.003, 0.03)
PLACEHOLDER_EMAIL_PROBABILITY = 0.6  # Otherwise the ORCID iD is the placeholder.
PLACEHOLDER_EMAILS = ("noemail@example.com", "unknown@unknown.com", "none@none.com", "n/a")
PLACEHOLDER_ORCID = "0000-0000-0000-0000"


def add_account_changes(log: Log) -> None:
    """Switch some people to a new account from a random day on, with or without a new employer."""
    rng, people, submissions = log.rng, log.people, log.submissions
    for name, probability in ACCOUNT_CHANGE_PROBABILITIES.items():
        owners = np.setdiff1d(np.flatnonzero(log.draw_mask(probability, len(people))), submissions.editor)
        if name == "new_employer":
            accounts = create_accounts(log, sample_authors(log, len(owners)), people.name[owners])
            for column in ("orcid", "home_device", "duration_factor", "leniency"):
                people[column][accounts] = people[column][owners]
        else:
            accounts = create_second_accounts(log, owners)
            same_email = log.draw_mask(SAME_EMAIL_PROBABILITY, len(owners))
            people.email[accounts[same_email]] = [
                email.capitalize() for email in people.email[owners[same_email]]
            ]
        people.orcid[accounts[log.draw_mask(MISSING_ORCID_PROBABILITY, len(owners))]] = ""
        successor, switched_at = np.arange(len(people)), np.full(len(people), np.inf)
        successor[owners], switched_at[owners] = accounts, rng.choice(submissions.submitted_at, len(owners))
        for person, submission in (
            (submissions.submitter, np.arange(len(submissions))),
            (log.authorships.person, log.authorships.submission),
            (log.reviews.reviewer, log.reviews.submission),
        ):
            switched = submissions.submitted_at[submission] > switched_at[person]
            person[switched] = successor[person[switched]]
            log.tag_look_alike(name, submission[switched])


def add_placeholder_identifiers(log: Log) -> None:
    """Give some one-time co-authors a dummy email or ORCID iD, as typed to satisfy a required field."""
    rng, people, authorships = log.rng, log.people, log.authorships
    affected = log.draw_mask(rng.uniform(*PLACEHOLDER_SHARE_RANGE), len(log.submissions)) & (
        log.submissions.kind == ""
    )
    appears_once = np.bincount(authorships.person, minlength=len(people))[authorships.person] == 1
    rows = np.flatnonzero(affected[authorships.submission] & (authorships.position > 1) & appears_once)
    in_email = log.draw_mask(PLACEHOLDER_EMAIL_PROBABILITY, len(rows))
    people.email[authorships.person[rows[in_email]]] = rng.choice(
        PLACEHOLDER_EMAILS, int(in_email.sum())
    ).tolist()
    people.orcid[authorships.person[rows[~in_email]]] = PLACEHOLDER_ORCID
    log.tag_look_alike("placeholder", authorships.submission[rows])
