"""Matching of published articles to the submissions of a log."""

import pandas as pd

from db.repositories.published_record import get_doi_keys
from etl.identity.normalization import PUNCTUATION_PATTERN, fold_case_and_accents

MATCHED_COLUMNS = ["submission_id", "submitted_at", "decision", "doi", "title"]
MAX_RECEIVED_DATE_GAP = pd.Timedelta(days=30)  # A journal may print the day on which its checks were passed.
MIN_TITLE_BYTES = 20  # In UTF-8, without spaces. Shorter titles, such as "Editorial", recur.


def match_articles(articles: pd.DataFrame, submissions: pd.DataFrame) -> pd.Series:
    """Return the id of the matching submission by article id, one to one. Both have ``MATCHED_COLUMNS``.

    They match by DOI. A submission without a DOI matches by title and received date, unless it was rejected
    or withdrawn, or the match is not unique.
    """
    left = articles.assign(doi_key=get_doi_keys(articles))
    right = submissions.assign(
        doi_key=get_doi_keys(submissions), is_accepted=submissions["decision"] == "accept"
    )
    # Where a refiled manuscript repeats the DOI, the accepted or latest one is the article.
    with_doi = right.dropna(subset="doi_key").sort_values(["is_accepted", "submitted_at", "submission_id"])
    by_doi = left.drop_duplicates("doi_key").merge(
        with_doi.drop_duplicates("doi_key", keep="last"), on="doi_key"
    )
    unmatched = left[~left["doi_key"].isin(by_doi["doi_key"])]
    without_doi = right[right["doi_key"].isna() & ~right["decision"].isin(["reject", "withdrawn"])]
    pairs = by_doi
    if len(unmatched) and len(without_doi):
        by_title = _add_title_keys(unmatched).merge(_add_title_keys(without_doi), on="title_key")
        by_title = by_title[
            (by_title["submitted_at_x"] - by_title["submitted_at_y"]).abs() <= MAX_RECEIVED_DATE_GAP
        ]
        is_ambiguous = by_title["submission_id_x"].duplicated(keep=False) | by_title[
            "submission_id_y"
        ].duplicated(keep=False)
        pairs = pd.concat([by_doi, by_title[~is_ambiguous]])
    return pairs.set_index("submission_id_x")["submission_id_y"].rename_axis(None)


def _add_title_keys(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.dropna(subset="title")
    keys = fold_case_and_accents(rows["title"]).str.replace(f"{PUNCTUATION_PATTERN}|[“”]", "", regex=True)
    return rows.assign(title_key=keys)[keys.str.encode("utf-8").map(len) >= MIN_TITLE_BYTES]
