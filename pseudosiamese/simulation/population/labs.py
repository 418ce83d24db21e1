"""The initial population: researchers in labs, and labs in institutions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from ..core.arrays import Array, expand_groups, format_integers
from ..core.log import Log
from ..core.profile import Profile
from ..core.sampling import LogNormal, sample_by_weight
from .identities import (
    deduplicate_emails,
    draw_local_parts,
    draw_names,
    draw_orcids,
    draw_tokens,
    load_name_parts,
    to_ascii_letters,
)

NAME_VARIANTS = (("University", "Univ."), ("Institute", "Inst."), ("Centre", "Center"), ("Hospital", "Hosp."))
CHINA_INDEX, US_INDEX = 0, 3  # In the countries of names.toml.
COUNTRY_CONCENTRATION = 0.6  # Dirichlet parameter of the country weights.
OPEN_REGISTRY_INTERVAL = 4  # One in this many institutions has a domain of a kind that anyone can register.
RANDOM_COUNTRY_WEIGHT, CHINA_WEIGHT, US_WEIGHT = 0.75, 0.1, 0.15
CHINESE_PUBLISHER_WEIGHT = 4  # Added to China's weight, times the squared share of Chinese submissions.
INSTITUTION_WEIGHT = LogNormal(1, 1.1)

MIN_SUBMITTING_LABS, MIN_REVIEW_ONLY_LABS = 12, 20
REVIEW_ONLY_LABS_PER_SUBMISSION = 0.15
LAB_SUBMISSION_WEIGHT = LogNormal(1, 0.85)
MIN_LAB_SIZE, MAX_LAB_SIZE = 2, 40
EXTRA_LAB_MEMBERS = LogNormal(2.5, 0.5)

# Probabilities of the local-part schemes of `draw_local_parts`.
INSTITUTION_EMAIL_SCHEMES = (0.45, 0.3, 0.15, 0.1)
FREE_EMAIL_SCHEMES = (0.25, 0.1, 0.5, 0.15)
FREE_EMAIL_FACTOR_RANGE = (0.3, 1.7)  # Per institution.
FOREIGN_NAME_PROBABILITY = 0.15
MIDDLE_INITIAL_PROBABILITY = 0.4
AFFILIATION_VARIANT_PROBABILITY = 0.1
DEPARTMENT_PREFIX_PROBABILITY = 0.3

DAYS_TO_FIRST_USE, MAX_DAYS_TO_FIRST_USE = LogNormal(300, 1.4), 4000
PERSON_DURATION_FACTOR = LogNormal(1, 0.3)
FAST_REVIEWER_PROBABILITY, FAST_REVIEWER_FACTOR = 0.03, 0.12
LENIENCY_SIGMA = 0.4
LENIENT_REVIEWER_PROBABILITY, LENIENT_REVIEWER_OFFSET = 0.04, 1.5
HEAD_INVITATION_WEIGHT, MAX_INVITATION_WEIGHT = 2.5, 150  # The median for other members is 1.


@dataclass(frozen=True)
class Labs:
    """One item per lab. Members have consecutive person ids, starting with `head`."""

    head: Array
    size: Array
    field: Array
    submission_weight: Array  # Relative submission rate; 0 if the members only review.


def _draw_institutions(rng: Generator, count: int, chinese_share: float) -> pd.DataFrame:
    """Return columns country, origin, name, name_variant, domain and email_scheme."""
    origins = load_name_parts()["origins"]
    countries = [
        (code, index) for index, origin in enumerate(origins) for code in origin["countries"].split()
    ]
    weights = rng.dirichlet(np.full(len(countries), COUNTRY_CONCENTRATION)) * RANDOM_COUNTRY_WEIGHT
    weights[CHINA_INDEX] += CHINA_WEIGHT + CHINESE_PUBLISHER_WEIGHT * chinese_share**2
    weights[US_INDEX] += US_WEIGHT
    rows = rng.choice(len(countries), count, p=weights / weights.sum())
    table = pd.DataFrame(countries, columns=["country", "origin"]).iloc[rows].reset_index(drop=True)
    towns = draw_names(rng, table.origin.to_numpy(), "family")
    towns += draw_tokens(rng, "- an ia ora ville shan pur burg mont zhou sk abad ona dale mar holm", count)
    occurrence = pd.Series(towns).groupby(towns).cumcount().to_numpy()
    towns[occurrence > 0] += " " + format_integers(occurrence[occurrence > 0] + 1)
    templates = rng.choice(load_name_parts()["institutions"], count)
    table["name"] = table["name_variant"] = [
        template.format(town) for template, town in zip(templates, towns, strict=True)
    ]
    for word, variant in NAME_VARIANTS:
        table["name_variant"] = table["name_variant"].str.replace(word, variant)
    suffix = draw_tokens(rng, ".edu. .ac.", count) + table.country.str.lower().to_numpy(object)
    suffix[::OPEN_REGISTRY_INTERVAL] = "-institute.org"
    table["domain"] = (
        to_ascii_letters(towns) + np.where(occurrence > 0, format_integers(occurrence + 1), "") + suffix
    )
    table["email_scheme"] = rng.choice(4, count, p=INSTITUTION_EMAIL_SCHEMES)
    return table


def populate_labs(log: Log, profile: Profile, fields: Array, field_names: Array) -> Labs:
    """Fill `log.people` with the members of labs that work in `fields`, and return the labs."""
    rng = log.rng
    submitting_count = max(MIN_SUBMITTING_LABS, int(profile.submission_count / profile.submissions_per_lab))
    lab_count = submitting_count + max(
        MIN_REVIEW_ONLY_LABS, int(profile.submission_count * REVIEW_ONLY_LABS_PER_SUBMISSION)
    )
    submission_weight = LAB_SUBMISSION_WEIGHT.draw_values(rng, lab_count) * (
        np.arange(lab_count) < submitting_count
    )
    extra_members = EXTRA_LAB_MEMBERS.draw_values(rng, lab_count) * np.sqrt(1 + submission_weight)
    size = (MIN_LAB_SIZE + extra_members).astype(int).clip(MIN_LAB_SIZE, MAX_LAB_SIZE)
    lab, rank = expand_groups(size)
    labs = Labs(np.flatnonzero(rank == 0), size, rng.choice(fields, lab_count), submission_weight)

    institution_count = int(10 + 2.5 * lab_count**0.72)
    institutions = _draw_institutions(rng, institution_count, profile.chinese_share)
    institution = sample_by_weight(rng, INSTITUTION_WEIGHT.draw_values(rng, institution_count), lab_count)[
        lab
    ]

    def get_column(name: str, dtype: type = object) -> Array:
        return institutions[name].to_numpy(dtype)[institution]

    count = len(lab)
    origin = get_column("origin", int)
    origin = np.where(log.draw_mask(FOREIGN_NAME_PROBABILITY, count), rng.permutation(origin), origin)
    given, family = draw_names(rng, origin, "given"), draw_names(rng, origin, "family")
    has_initial = log.draw_mask(MIDDLE_INITIAL_PROBABILITY, count) & (origin > 0)
    initial = np.where(has_initial, draw_tokens(rng, "A B C D E F G H J K L M P R S T", count), "")
    initial[initial != ""] += ". "

    free_email_factor = rng.uniform(*FREE_EMAIL_FACTOR_RANGE, institution_count)[institution]
    has_free_email = log.draw_mask(profile.free_email_share * free_email_factor, count)
    scheme = np.where(
        has_free_email, rng.choice(4, count, p=FREE_EMAIL_SCHEMES), get_column("email_scheme", int)
    )
    domain = np.where(
        has_free_email, draw_tokens(rng, load_name_parts()["free_mail"], count), get_column("domain")
    )
    uses_variant = log.draw_mask(AFFILIATION_VARIANT_PROBABILITY, count)
    affiliation = np.where(uses_variant, get_column("name_variant"), get_column("name"))
    prefixed = log.draw_mask(DEPARTMENT_PREFIX_PROBABILITY, count)
    affiliation[prefixed] = (
        "Department of " + field_names[labs.field[lab[prefixed]]] + ", " + affiliation[prefixed]
    )
    orcid, has_orcid = np.full(count, "", object), log.draw_mask(profile.orcid_share, count)
    orcid[has_orcid] = draw_orcids(rng, int(has_orcid.sum()))
    on_demand = log.draw_mask(profile.on_demand_account_share, count)
    log.people.append_rows(
        count,
        name=given + " " + initial + family,
        email=deduplicate_emails(draw_local_parts(rng, given, family, scheme) + "@" + domain),
        affiliation=affiliation,
        country=get_column("country"),
        orcid=orcid,
        field=labs.field[lab],
        lab=lab,
        institution=institution,
        days_to_first_use=np.where(
            on_demand, 0, DAYS_TO_FIRST_USE.draw_values(rng, count).clip(max=MAX_DAYS_TO_FIRST_USE)
        ),
        duration_factor=PERSON_DURATION_FACTOR.draw_values(rng, count)
        * np.where(log.draw_mask(FAST_REVIEWER_PROBABILITY, count), FAST_REVIEWER_FACTOR, 1),
        leniency=rng.normal(0, LENIENCY_SIGMA, count)
        + LENIENT_REVIEWER_OFFSET * log.draw_mask(LENIENT_REVIEWER_PROBABILITY, count),
        invitation_weight=LogNormal(1, profile.invitation_weight_sigma)
        .draw_values(rng, count, np.where(rank == 0, HEAD_INVITATION_WEIGHT, 1))
        .clip(max=MAX_INVITATION_WEIGHT),
        **log.draw_connections(count),
    )
    return labs
