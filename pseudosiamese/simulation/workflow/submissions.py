"""Arrival of submissions, with their journals, authors and editors."""

import numpy as np

from ..core.arrays import Array, expand_groups
from ..core.log import Log
from ..core.profile import Profile
from ..core.sampling import LogNormal, sample_by_weight, sample_group_members
from ..population.labs import Labs

JOURNAL_WEIGHT, EDITOR_WEIGHT = LogNormal(1, 0.8), LogNormal(1, 1.1)  # Relative submission counts.
SECTION_PROBABILITIES = (0.6, 0.27, 0.13)  # Of a journal's first, second and third field.
OFF_TOPIC_PROBABILITY = 0.05
JUNIOR_AUTHOR_MEAN, EXTRA_JUNIOR_PROBABILITY = 2.3, 0.7  # Poisson mean, and the chance of one more.
EXTERNAL_AUTHOR_PROBABILITY, EXTERNAL_AUTHOR_GEOMETRIC_P = 0.5, 0.5
PARTNER_LAB_PROBABILITY = 0.6  # External authors come from the lab's regular partner.
OTHER_FIELD_PROBABILITY = 0.2  # Otherwise: from any lab, rather than one in the same field.
FIELD_LIMIT = 100  # A section's key is journal * FIELD_LIMIT + field.


def create_submissions(log: Log, profile: Profile, labs: Labs, journal_fields: Array) -> None:
    """Fill `log.submissions` and `log.authorships`. `journal_fields[j]` holds journal j's sections."""
    rng, count = log.rng, profile.submission_count
    span_fraction = np.log1p(rng.random(count) * np.expm1(profile.log_growth)) / profile.log_growth
    journal = sample_by_weight(rng, JOURNAL_WEIGHT.draw_values(rng, len(journal_fields)), count)
    field = journal_fields[journal, rng.choice(3, count, p=SECTION_PROBABILITIES)]
    lab = sample_group_members(rng, labs.field, field, labs.submission_weight)
    off_topic = log.draw_mask(OFF_TOPIC_PROBABILITY, count)
    ids = log.submissions.append_rows(
        count,
        submitted_at=profile.end_day - profile.span_days * (1 - span_fraction),
        journal=journal,
        section=field,
        field=np.where(off_topic, rng.integers(len(log.sections), size=count), field),
        chinese=log.draw_mask(profile.chinese_share, len(labs.head))[lab],
    )
    _assign_authors(log, labs, ids, lab)

    section = journal * FIELD_LIMIT + field
    editor_section = np.r_[
        np.unique(section), rng.choice(section, int(count / profile.submissions_per_editor))
    ]
    editors = labs.head[sample_group_members(rng, labs.field, editor_section % FIELD_LIMIT)]
    weights = EDITOR_WEIGHT.draw_values(rng, len(editors))
    log.submissions.editor[:] = editors[sample_group_members(rng, editor_section, section, weights)]


def _assign_authors(log: Log, labs: Labs, ids: Array, lab: Array) -> None:
    """Set each byline to junior members of `lab`, then external authors, then the lab's head."""
    rng, count = log.rng, len(ids)
    junior_count = labs.size[lab] - 1
    author_count = rng.poisson(JUNIOR_AUTHOR_MEAN, count) + log.draw_mask(EXTRA_JUNIOR_PROBABILITY, count)
    parent, rank = expand_groups(np.minimum(author_count, junior_count))
    juniors = labs.head[lab][parent] + 1 + (rng.integers(junior_count)[parent] + rank) % junior_count[parent]

    uses_partner = log.draw_mask(PARTNER_LAB_PROBABILITY, count)
    partner = np.where(uses_partner, sample_group_members(rng, labs.field, labs.field)[lab], -1)
    external_parent, _ = expand_groups(
        rng.geometric(EXTERNAL_AUTHOR_GEOMETRIC_P, count) * log.draw_mask(EXTERNAL_AUTHOR_PROBABILITY, count)
    )
    other_lab = sample_group_members(rng, labs.field, labs.field[lab])[external_parent]
    any_field = log.draw_mask(OTHER_FIELD_PROBABILITY, len(other_lab))
    other_lab = np.where(any_field, rng.integers(len(labs.head), size=len(other_lab)), other_lab)
    other_lab = np.where(partner[external_parent] < 0, other_lab, partner[external_parent])
    externals = labs.head[other_lab] + rng.integers(labs.size[other_lab])
    log.set_authors(ids, np.r_[parent, external_parent, ids], np.r_[juniors, externals, labs.head[lab]])
