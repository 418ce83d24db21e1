"""The simulation pipeline, from a seed to a publisher's tables."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from db.errors import InputError
from etl.progress import track_progress

from .benign_patterns import accounts, authors, connections, editors, reports, reviewers
from .benign_patterns.submissions import (
    add_abstract_boilerplate,
    add_related_submissions,
    add_resubmissions,
    add_shared_wording,
)
from .benign_patterns.tagging import tag_emergent_patterns
from .core.arrays import format_integers
from .core.log import Log
from .core.profile import Profile, draw_profile
from .export.formatting import format_fingerprints, format_ip_addresses, format_user_agents
from .export.redaction import anonymize_reviewers, drop_missing_columns
from .export.tables import ExternalIds, Publisher, export_tables, export_truth
from .misconduct.injection import inject_misconduct, validate_misconduct_share
from .population.identities import to_chinese_characters
from .population.labs import populate_labs
from .text.composition import compose_report_texts, compose_submission_texts, draw_text_seeds
from .text.lexicon import load_lexicon
from .text.real_texts import read_real_texts
from .workflow.conflicts import resolve_accidental_conflicts
from .workflow.events import draw_events
from .workflow.peer_review import simulate_peer_review
from .workflow.submissions import create_submissions
from .workflow.working_hours import apply_working_hours

__all__ = ["Publisher", "draw_publisher"]

logger = logging.getLogger(__name__)

MIN_SUBMISSIONS, MAX_SUBMISSIONS = 20, 2_000_000
FIELDS_PER_JOURNAL = 3
JOURNAL_NAMES = ("Journal of {}", "{} Letters", "Annals of {}", "{} Reports", "Open {}", "Topics in {}")
# In order: each step draws from the one generator and reserves from the submissions that remain.
BENIGN_STEPS = (
    editors.add_back_catalogue_imports,
    editors.add_special_issues,
    reviewers.add_small_fields,
    authors.add_large_labs,
    authors.add_consortia,
    authors.add_third_party_submitters,
    add_resubmissions,
    add_related_submissions,
    editors.add_editorials_and_errata,
    editors.add_external_reviews,
    reviewers.add_short_submissions,
    reviewers.add_emailed_reviews,
    reviewers.add_declared_ties,
    reviewers.add_conference_networks,
    authors.add_authors_at_revision,
    authors.replace_author_accounts,
    add_shared_wording,
    resolve_accidental_conflicts,
    reports.add_shared_report_wording,
    connections.add_journal_proxies,
    accounts.add_account_changes,
    accounts.add_placeholder_identifiers,
    add_abstract_boilerplate,
)
SORT_COLUMNS = {
    "submissions": ["submission_id"],
    "people": ["person_id"],
    "authorships": ["submission_id", "position"],
    "reviews": ["submission_id", "round", "invited_at"],
}


def draw_publisher(
    submissions: int | None = None,
    seed: int = 0,
    *,
    misconduct: float | None = None,
    complete: bool = False,
    texts: Sequence[Path] = (),
) -> Publisher:
    """Return a synthetic publisher's tables and ground truth. The parameters are those of `simulate`."""
    _validate_arguments(submissions, seed, misconduct)
    real_texts = read_real_texts(texts)
    rng = np.random.default_rng(seed)
    profile = draw_profile(rng, submissions, misconduct)
    if complete:
        profile = replace(
            profile, has_time_of_day=True, anonymous_reviewer_share=0.0, missing_columns=frozenset()
        )
    logger.info("Simulating %d submissions with seed %d", profile.submission_count, seed)
    log, journal_names = _simulate_log(rng, profile)
    events = draw_events(log, np.ones(len(log.submissions), bool))
    apply_working_hours(log, events, profile.utc_offset_days)
    tables, truth = _export_log(log, events, journal_names, profile)
    del events, log.people, log.authorships  # Frees memory for the texts.

    topic_seeds = draw_text_seeds(rng, len(log.submissions))
    ids, review_rows = tables["submissions"].index.to_numpy(), tables["reviews"].index.to_numpy()
    tables["submissions"] = tables["submissions"].assign(
        **compose_submission_texts(log, real_texts.submissions, topic_seeds, ids)
    )
    tables["reviews"] = tables["reviews"].assign(
        text=compose_report_texts(log, real_texts.reports, topic_seeds, review_rows)
    )
    return Publisher(drop_missing_columns(tables, profile), truth)


def _validate_arguments(submissions: int | None, seed: int, misconduct: float | None) -> None:
    if submissions is not None and not MIN_SUBMISSIONS <= submissions <= MAX_SUBMISSIONS:
        raise InputError(
            f"submissions={submissions} is out of range. Pass {MIN_SUBMISSIONS} to {MAX_SUBMISSIONS:,}."
        )
    if seed < 0:
        raise InputError(f"seed={seed} is negative. Pass an integer of at least 0.")
    validate_misconduct_share(misconduct or 0)


def _simulate_log(rng: np.random.Generator, profile: Profile) -> tuple[Log, pd.Series]:
    """Simulate population, workflow, misconduct and benign patterns. Return the log and the journal names."""
    log, field_names = Log(rng, profile.end_day), load_lexicon().field_names
    log.sections += field_names
    fields = rng.permutation(len(field_names))[: FIELDS_PER_JOURNAL - 1 + profile.journal_count]
    journal_fields = rng.permuted(np.tile(fields, (profile.journal_count, 1)), axis=1)[:, :FIELDS_PER_JOURNAL]
    labs = populate_labs(log, profile, fields, np.array(field_names, object))
    shared_codes = connections.assign_shared_connections(log)
    create_submissions(log, profile, labs, journal_fields)
    simulate_peer_review(log, profile)
    inject_misconduct(log, profile.misconduct_share, allow_translation=0 < profile.chinese_share < 1)
    for apply_step in track_progress(BENIGN_STEPS, "Simulating"):
        apply_step(log)
    tag_emergent_patterns(log, profile, shared_codes)
    if profile.chinese_share == 1:
        log.people.name[:] = to_chinese_characters(log.people.name)
    if profile.has_initial_added_at:
        authorships = log.authorships
        authorships.added_at[:] = np.fmax(
            authorships.added_at, log.submissions.submitted_at[authorships.submission]
        )
    names = pd.Series(
        [rng.choice(JOURNAL_NAMES).format(field_names[field]) for field in journal_fields[:, 0]]
    )
    occurrence = names.groupby(names).cumcount()
    return log, names.where(occurrence == 0, names + " " + (occurrence + 1).astype(str))


def _export_log(
    log: Log, events: pd.DataFrame, journal_names: pd.Series, profile: Profile
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Return the tables and the truth, sorted by id. Submissions are numbered by time, people at random."""
    order = np.argsort(log.submissions.submitted_at, kind="stable")
    submission_ids, person_ids = (
        pd.Series(prefix + format_integers(numbers + 1, len(str(len(numbers)))), dtype="str")
        for prefix, numbers in (("S", np.argsort(order)), ("P", log.rng.permutation(len(log.people))))
    )
    events = anonymize_reviewers(log, events, profile.anonymous_reviewer_share)
    events = events.sort_values("at", kind="stable", ignore_index=True)
    devices, days = events["device"].to_numpy(), events["at"].to_numpy()
    events["device"] = (
        format_fingerprints(devices) if profile.has_fingerprints else format_user_agents(devices, days)
    )
    events["ip"] = format_ip_addresses(events["ip"].to_numpy())
    external_ids = ExternalIds(submission_ids, person_ids, journal_names)
    tables = export_tables(log, external_ids, events, profile.exports_revise_decision)
    for name, columns in SORT_COLUMNS.items():
        tables[name] = tables[name].sort_values(columns)
    return tables, export_truth(log, submission_ids).take(order).reset_index(drop=True)
