"""Accounts derived from existing people, for both benign patterns and misconduct."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.log import Log
from ..core.sampling import sample_group_members
from ..core.schema import CONNECTION_COLUMNS, NULL_TIME
from .identities import deduplicate_emails, draw_local_parts, draw_orcids

EMAIL_SCHEMES = (0.35, 0.2, 0.33, 0.12)  # Probabilities of the local-part schemes of `draw_local_parts`.


def _split_part(texts: Array, separator: str, index: int) -> Array:
    return np.array([text.split(separator)[index] for text in texts], object)


def _replace_family_name(name: str, donor: str) -> str:
    """Give `name` the family name of `donor`. In Chinese characters, the family name comes first."""
    return f"{name.split()[0]} {donor.rsplit(' ')[-1]}" if " " in name else donor[:1] + name[1:]


def create_accounts(log: Log, templates: Array, names: Array | None = None) -> Array:
    """Create an account per person in `templates`, and return the new ids.

    Each copies its template's country, institution, email domain and review behaviour. `names` defaults to
    the template's given name with a family name from the same country.
    """
    rng, people, count = log.rng, log.people, len(templates)
    if names is None:
        country = pd.factorize(people.country)[0]
        donors = people.name[sample_group_members(rng, country, country[templates])]
        names = np.array(
            [_replace_family_name(*pair) for pair in zip(people.name[templates], donors, strict=True)], object
        )
    scheme = rng.choice(4, count, p=EMAIL_SCHEMES)
    local_parts = draw_local_parts(rng, _split_part(names, " ", 0), _split_part(names, " ", -1), scheme)
    emails = local_parts + "@" + _split_part(people.email[templates], "@", -1)
    existing_emails = people.email[people.email != ""]
    emails = deduplicate_emails(np.r_[existing_emails, emails])[len(existing_emails) :]
    return people.copy_rows(
        templates,
        name=np.where(people.name[templates] == "", "", names),
        email=np.where(people.email[templates] == "", "", emails),
        orcid=np.where(people.orcid[templates] == "", "", draw_orcids(rng, count)),
        registered_at=NULL_TIME,
        lab=-1 - len(people) - np.arange(count),  # A lab of its own.
        **log.draw_connections(count),
    )


def create_random_accounts(log: Log, count: int) -> Array:
    """Create `count` accounts with randomly sampled authors as templates, and return the new ids."""
    return create_accounts(log, sample_authors(log, count))


def create_second_accounts(log: Log, owners: Array) -> Array:
    """Return a new account per owner, with the same name, ORCID iD and connections but another email."""
    accounts = create_accounts(log, owners, log.people.name[owners])
    for column in ("orcid", "lab", *CONNECTION_COLUMNS):
        log.people[column][accounts] = log.people[column][owners]
    return accounts


def set_email_domains(log: Log, accounts: Array, domains: Array) -> None:
    log.people.email[accounts] = _split_part(log.people.email[accounts], "@", 0) + "@" + domains


def sample_authors(log: Log, count: int) -> Array:
    """Return person ids sampled from all authorships except those of paper mills."""
    eligible = (log.submissions.kind != "mill")[log.authorships.submission]
    return log.rng.choice(log.authorships.person[eligible], count)
