"""Honest submissions whose text resembles a duplicate or a paper mill's."""

import numpy as np

from ..core.arrays import Array
from ..core.log import Log
from ..core.sampling import LogNormal, draw_log_uniform, draw_salt, hash_to_uniform
from ..core.schema import REJECTED
from ..text.phrases import (
    EDITORIAL_NOTES,
    PLACEHOLDER_ABSTRACTS,
    SERIES_STATEMENTS,
    draw_tortured_sentences,
    select_phrases,
)
from ..workflow.submissions import FIELD_LIMIT

# Name: share, days after the earlier decision, probability that `previous_id` is set, author dropout.
RESUBMISSIONS = {
    "resubmission": (0.025, LogNormal(35, 0.8), 0.4, 0.05),
    "revision_as_new": (0.008, LogNormal(35, 0.8), 0.1, 0.0),
    "transfer": (0.012, LogNormal(4, 0.8), 0.8, 0.0),
}
RESUBMISSION_SHARE_FACTOR_RANGE = (0.5, 2)  # Per publisher.
MIN_RESUBMISSION_DELAY_DAYS = 2
RESUBMISSION_COPY_RATE_RANGE, RESUBMISSION_REWORD_RATE_RANGE = (0.75, 1.1), (0, 0.3)
REVIEW_TRANSFER_PROBABILITY, TRANSFER_DECISION_DAYS = 0.6, LogNormal(10, 0.6)

# Name: share, days between the two submissions.
RELATED_SUBMISSIONS = {
    "companion_papers": (0.008, LogNormal(1, 1)),
    "protocol_and_results": (0.004, LogNormal(300, 1)),
}
RELATED_COPY_RATE_RANGE, RELATED_SWAP_RATE_RANGE, RELATED_REWORD_RATE = (0.2, 0.5), (0.3, 0.7), 0.3
RELATED_AUTHOR_DROPOUT = 0.15

STRUCTURED_ABSTRACT_PROBABILITY = 0.25  # Per journal and field.
TORTURED_PHRASE_SHARE = 0.002  # For each of the two causes.
# Name: share of the otherwise ordinary submissions, the column that receives the text, and the texts.
ABSTRACT_BOILERPLATE = {
    "editorial_note": (0.015, "suffix", EDITORIAL_NOTES),
    "series": (0.008, "suffix", SERIES_STATEMENTS),
    "placeholder_abstract": (0.005, "fixed_text", PLACEHOLDER_ABSTRACTS),
}


def add_resubmissions(log: Log) -> None:
    """Make teams submit a text again after a decision, and the publisher transfer some between journals."""
    rng, submissions = log.rng, log.submissions
    for name, (share, delay_days, link_probability, dropout) in RESUBMISSIONS.items():
        if name == "transfer" and submissions.journal.max() == 0:
            share = 0.0
        if name == "revision_as_new":
            eligible = submissions.revision_requested_at < log.end_day
        else:
            eligible = (submissions.decision == REJECTED) & (submissions.decided_at < log.end_day)
        earlier = log.reserve_cases(
            share * draw_log_uniform(rng, *RESUBMISSION_SHARE_FACTOR_RANGE), eligible=eligible
        ).ids
        if name == "revision_as_new":
            log.end_at_revision(earlier)
        earliest = submissions.decided_at[earlier] + MIN_RESUBMISSION_DELAY_DAYS
        earlier, later = log.reserve_follow_ups(earlier, earliest + delay_days.draw_values(rng, len(earlier)))
        log.copy_authors(later, earlier, dropout)
        submissions.source[later] = earlier
        submissions.previous[later] = np.where(log.draw_mask(link_probability, len(later)), earlier, -1)
        log.tag_look_alike(name, later)
        if name == "transfer":
            _complete_transfers(log, earlier, later)
        else:
            submissions.copy_rate[later] = rng.uniform(*RESUBMISSION_COPY_RATE_RANGE, len(later))
            submissions.reword_rate[later] = rng.uniform(*RESUBMISSION_REWORD_RATE_RANGE, len(later))
        if name == "revision_as_new":
            for column in ("journal", "section", "editor"):
                submissions[column][later] = submissions[column][earlier]
            log.accept_submissions(later[log.has_report()[later]])


def _complete_transfers(log: Log, earlier: Array, later: Array) -> None:
    """Put `later` in another journal than `earlier`, and accept some on the basis of the earlier reviews."""
    journal = log.submissions.journal
    same_journal = later[journal[later] == journal[earlier]]
    journal[same_journal] = (journal[same_journal] + 1) % (journal.max() + 1)
    ids = later[log.has_report()[earlier] & log.draw_mask(REVIEW_TRANSFER_PROBABILITY, len(later))]
    log.accept_without_review(ids, TRANSFER_DECISION_DAYS)
    log.tag_look_alike("reviews_carried_over", ids)


def add_related_submissions(log: Log) -> None:
    """Make teams submit two partly overlapping texts about one study."""
    rng, submissions = log.rng, log.submissions
    for name, (share, delay_days) in RELATED_SUBMISSIONS.items():
        earlier = log.reserve_cases(share).ids
        submitted_at = submissions.submitted_at[earlier] + delay_days.draw_values(rng, len(earlier))
        earlier, later = log.reserve_follow_ups(earlier, submitted_at)
        log.copy_authors(later, earlier, RELATED_AUTHOR_DROPOUT)
        submissions.source[later] = earlier
        submissions.copy_rate[later] = rng.uniform(*RELATED_COPY_RATE_RANGE, len(later))
        submissions.swap_rate[later] = rng.uniform(*RELATED_SWAP_RATE_RANGE, len(later))
        submissions.reword_rate[later] = RELATED_REWORD_RATE
        if name == "companion_papers":
            submissions.article_type[later] = "companion"
        else:
            submissions.article_type[earlier] = "protocol"
        log.tag_look_alike(name, np.r_[earlier, later])


def add_shared_wording(log: Log) -> None:
    """Add structured abstracts, and tortured phrases that come from translation or quotation."""
    submissions = log.submissions
    section = submissions.journal * FIELD_LIMIT + submissions.field
    submissions.structured[:] = hash_to_uniform(section, draw_salt(log.rng)) < STRUCTURED_ABSTRACT_PROBABILITY
    log.tag_look_alike("structured_abstract", np.flatnonzero(submissions.structured))
    for name in ("translated_wording", "quoted_phrases"):
        ids = log.reserve_cases(TORTURED_PHRASE_SHARE).ids
        submissions.suffix[ids] = draw_tortured_sentences(log.rng, submissions.chinese[ids])
        log.tag_look_alike(name, ids)


def add_abstract_boilerplate(log: Log) -> None:
    """Give unrelated teams' abstracts one editorial note, one series' statement, or one placeholder text."""
    rng, submissions = log.rng.spawn(1)[0], log.submissions
    is_source = np.isin(np.arange(len(submissions)), submissions.source)
    for name, (share, column, phrases) in ABSTRACT_BOILERPLATE.items():
        ids = np.flatnonzero(~submissions.reserved & ~is_source & (rng.random(len(submissions)) < share))
        submissions.reserved[ids] = True
        submissions[column][ids] = select_phrases(phrases, submissions.journal[ids], submissions.chinese[ids])
        if name == "series":
            submissions.article_type[ids] = name
        log.tag_look_alike(name, ids)
