"""Removal of conflicts of interest that arise from random sampling."""

import numpy as np
import pandas as pd

from ..core.arrays import build_pair_keys, is_first_occurrence
from ..core.log import Log
from ..population.accounts import create_accounts


def resolve_accidental_conflicts(log: Log) -> None:
    """Replace honest editors and reviewers who judge their own submission, or hold two roles on one."""
    submissions, reviews = log.submissions, log.reviews
    author_keys = pd.Index(build_pair_keys(log.authorships.submission, log.authorships.person)).unique()
    assignments = np.flatnonzero((reviews.assignment == np.arange(len(reviews))) & (reviews.reviewer >= 0))
    assignments = assignments[np.argsort(~reviews.manipulated[assignments], kind="stable")]
    submission, reviewer = reviews.submission[assignments], reviews.reviewer[assignments]
    keys = build_pair_keys(submission, reviewer)
    conflicted = (author_keys.get_indexer(keys) >= 0) | (reviewer == submissions.editor[submission])
    assignments = assignments[(conflicted | ~is_first_occurrence(keys)) & ~reviews.manipulated[assignments]]
    log.update_assignments(assignments, reviewer=create_accounts(log, reviews.reviewer[assignments]))
    self_edited = (
        author_keys.get_indexer(build_pair_keys(np.arange(len(submissions)), submissions.editor)) >= 0
    )
    self_edited &= (submissions.kind != "editor") & ~np.isin(
        submissions.article_type, ["editorial", "introduction"]
    )
    submissions.editor[self_edited] = create_accounts(log, submissions.editor[self_edited])
