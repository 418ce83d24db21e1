"""Short summaries of the flagged cases of one scoring result, with titles and names in place of ids."""

from dataclasses import dataclass
from typing import cast

import pandas as pd

from db.ids import strip_system_prefixes
from db.repositories.editorial_log import is_in
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.scoring.reason_formatter import format_reasons

MAX_SUBMISSIONS_PER_CASE = 3
MAX_REASONS_PER_CASE = 3


@dataclass(frozen=True)
class ListedSubmission:
    id: str
    title: str
    journal: str
    authors: str


@dataclass(frozen=True)
class CaseReason:
    sentence: str  # The case's strongest finding of one signal.
    submission_id: str  # The submission of that finding.
    submission_count: int  # The case's submissions with a finding of that signal.


@dataclass(frozen=True)
class CaseSummary:
    case_number: int | None  # None unless the case is stored.
    kind: str
    score: float
    submission_count: int
    submissions: list[ListedSubmission]  # Those with the highest scores.
    reasons: list[CaseReason]  # One per signal, strongest first.


def summarize_cases(
    snapshot: Snapshot,
    scores: pd.DataFrame,
    findings: pd.DataFrame,
    case_numbers: pd.Series,
    match_sentences: pd.Series,
) -> list[CaseSummary]:
    """Return a summary per case of the flagged ``scores``, highest score first.

    ``scores`` and ``findings`` are those of ``ScoringResult``. A submission that has no stored case in
    ``case_numbers`` is grouped by its ``case_id``. ``match_sentences`` are watch-list matches, by stored id.
    """
    rows = scores[scores["flagged"]].sort_values("score", ascending=False, kind="stable")
    if rows.empty:
        return []
    rows["number"] = case_numbers.reindex(rows["submission_id"]).to_numpy(float, na_value=float("nan"))
    rows["case_id"] = rows["case_id"].where(rows["number"].isna())
    rows["case"] = rows.groupby(["number", "case_id"], dropna=False, sort=False).ngroup()
    submissions = _list_submissions(snapshot, rows.groupby("case").head(MAX_SUBMISSIONS_PER_CASE))
    reasons = _list_reasons(snapshot, findings.join(rows["case"], how="inner"))
    matches = rows.join(match_sentences.rename("sentence"), on="submission_id", how="inner")
    for group, matched in matches.groupby("case"):
        source_id = strip_system_prefixes(matched["submission_id"]).iloc[0]
        reasons.setdefault(cast(int, group), []).insert(
            0, CaseReason(matched["sentence"].iloc[0], source_id, len(matched))
        )
    cases = rows.groupby("case").agg(
        number=("number", "first"), kind=("kind", "first"), score=("score", "max"), size=("score", "size")
    )
    return [
        CaseSummary(
            None if pd.isna(number) else int(number),
            "" if pd.isna(kind) else kind,
            score,
            size,
            submissions[case],
            reasons.get(case, []),
        )
        for case, number, kind, score, size in cases.itertuples()
    ]


def get_person_names(snapshot: Snapshot, person_ids: pd.Series) -> pd.Series:
    """Return the name of each stored id, or the source's id where the log has no name."""
    people = snapshot.tables_without_text["people"]
    names = people[is_in(people["person_id"], person_ids)].set_index("person_id")["name"]
    return person_ids.map(names).astype("str").fillna(strip_system_prefixes(person_ids))


def _list_submissions(snapshot: Snapshot, rows: pd.DataFrame) -> dict[int, list[ListedSubmission]]:
    table, authors = (snapshot.tables_without_text[name] for name in ("submissions", "authorships"))
    table = table.loc[rows.index]
    authors = authors[is_in(authors["submission_id"], rows["submission_id"]) & authors["removed_at"].isna()]
    bylines = (
        get_person_names(snapshot, authors["person_id"]).groupby(authors["submission_id"]).agg("; ".join)
    )
    table = table.assign(
        id=strip_system_prefixes(table["submission_id"]),
        authors=table["submission_id"]
        .map(bylines)
        .astype("str")
        .fillna(table["authors"])
        .fillna(get_person_names(snapshot, table["submitter_id"])),
    )
    listed: dict[int, list[ListedSubmission]] = {}
    values = table[["id", "title", "journal", "authors"]].fillna("").itertuples(index=False)
    for case, fields in zip(rows["case"], values, strict=True):
        listed.setdefault(case, []).append(ListedSubmission(*fields))
    return listed


def _list_reasons(snapshot: Snapshot, findings: pd.DataFrame) -> dict[int, list[CaseReason]]:
    rows = findings.sort_values("surprise", ascending=False, kind="stable").reset_index(drop=True)
    rows["count"] = rows.groupby(["case", "signal"])["submission_id"].transform("nunique")
    rows = rows.drop_duplicates(["case", "signal"]).groupby("case").head(MAX_REASONS_PER_CASE)
    names = {column: get_person_names(snapshot, rows[column]) for column in ("person_id", "other_person_id")}
    # Namesakes would be indistinguishable, and a second account under one name is often the evidence.
    is_ambiguous = (names["person_id"] == names["other_person_id"]) & (
        rows["person_id"] != rows["other_person_id"]
    )
    for column, labels in names.items():
        names[column] = labels.mask(is_ambiguous, labels + " (" + strip_system_prefixes(rows[column]) + ")")
    sentences = format_reasons(rows.assign(**names, submission_id=rows.index.astype("str")))
    reasons: dict[int, list[CaseReason]] = {}
    for case, sentence, submission_id, count in zip(
        rows["case"], sentences, strip_system_prefixes(rows["submission_id"]), rows["count"], strict=True
    ):
        reasons.setdefault(case, []).append(CaseReason(sentence, submission_id, count))
    return reasons
