"""Sets of DOIs that recur in the reports on different manuscripts."""

import numpy as np
import pandas as pd

from etl.grouping import build_edges_by_key, label_connected_components
from etl.relations.similar_manuscripts import group_resubmissions
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot
from etl.text.sketch_cache import TextColumn

MIN_MANUSCRIPTS = 3  # A DOI recurs if the reports on this many manuscripts give it.
# A guideline or standard method is mostly cited by itself. A DOI belongs to a set if this fraction of its
# reports has another recurring DOI, or if one reviewer wrote them all.
MIN_ACCOMPANIED_FRACTION = 0.7
MIN_FORM_REPORTS = 30  # A DOI in this many reports of a journal,
MIN_FORM_FRACTION = 0.15  # and this fraction of them, is part of its review form.


@cache_per_snapshot
def get_report_dois(snapshot: Snapshot) -> pd.DataFrame:
    """Return a row per report and DOI in it, other than the DOIs of review forms.

    Columns: review (the index of ``snapshot.reviews``), submission, resubmission_group, person, doi (a hash).
    """
    has_text = snapshot.tables_without_text["reviews"]["text"].notna()
    reports = snapshot.reviews.loc[has_text[snapshot.reviews.index], ["submission", "person"]]
    reports = snapshot.join_submission_columns(reports, "journal").reset_index(names="review")
    texts = TextColumn(snapshot.log, "reviews", "text", reports["review"])
    hashes = snapshot.sketch_cache.get_doi_records(texts)["hashes"]
    positions, slots = np.nonzero(hashes)
    rows = reports.take(positions).assign(doi=hashes[positions, slots]).reset_index(drop=True)
    counts = rows.groupby(["journal", "doi"])["review"].transform("size")
    journal_counts = rows["journal"].map(reports["journal"].value_counts())
    rows = rows[(counts < MIN_FORM_REPORTS) | (counts < MIN_FORM_FRACTION * journal_counts)]
    return rows.assign(resubmission_group=group_resubmissions(snapshot)[rows["submission"]])


@cache_per_snapshot
def find_doi_sets(snapshot: Snapshot) -> pd.DataFrame:
    """Return the rows of ``get_report_dois`` whose DOI is in a recurring set, with its label ``doi_set``.

    DOIs are in one set if reports join them. ``has_one_reviewer`` is whether one known person gives them all.
    """
    rows = get_report_dois(snapshot)
    rows = rows[rows.groupby("doi")["resubmission_group"].transform("nunique") >= MIN_MANUSCRIPTS]
    is_accompanied = rows["review"].duplicated(keep=False)
    accompanied_fraction = is_accompanied.groupby(rows["doi"]).transform("mean")
    rows = rows[(accompanied_fraction >= MIN_ACCOMPANIED_FRACTION) | _has_one_reviewer(rows, "doi")]
    codes, dois = rows["doi"].factorize()
    edges = build_edges_by_key(rows.assign(code=codes), "code", ["review"])
    rows = rows.assign(doi_set=label_connected_components(len(dois), *edges)[codes])
    return rows.assign(has_one_reviewer=_has_one_reviewer(rows, "doi_set"))


def _has_one_reviewer(rows: pd.DataFrame, key: str) -> pd.Series:
    return (rows.groupby(key)["person"].transform("nunique") == 1) & (rows["person"] != MISSING_INDEX)
