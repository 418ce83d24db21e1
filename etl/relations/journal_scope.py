"""Issues, and editors' years, whose submissions have a vocabulary that is foreign to their journal.

A batch is compared with its journal's regular submissions, which are those outside any issue. Two tests
find a foreign batch. Either its members use words that the journal hardly has, or they share a subject of
their own that almost no regular submission has.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from etl.calibration.surprisal import apply_ramp
from etl.grouping import build_composite_key
from etl.relations.review_statistics import get_research_submissions
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot
from etl.text.sketch_cache import TextColumn
from etl.text.sketches import ABSTRACT_SKETCH, TITLE_SKETCH, SketchConfig

MAX_ISSUE_DAYS = 400  # A section whose submissions span more is permanent.
MIN_ISSUE_MEMBERS = 6
MIN_EDITOR_MEMBERS = 8
MIN_MEMBERS_PER_EDITOR = 3  # A subject that the whole board handles is a new section.
MIN_REFERENCES = 200  # Regular submissions with a text.
MAX_REFERENCES = 8192  # More are sampled evenly.
TERM_BUCKET_COUNT = 2**20  # Term hashes are reduced to this many columns.
CORE_TERM_RATES = (0.03, 0.5)  # A term in this share of the references marks the journal's subject.
MIN_FAMILIARITY_SCALE = 0.01  # Familiarity is the mean log count of a text's terms among the references.
FUNCTION_WORD_COUNT = 10  # The references' most frequent terms.
MIN_FUNCTION_WORD_RATIO = (
    0.5  # A batch with fewer of them, relative to the references, is in another language.
)

# Percentiles among the references.
UNFAMILIAR_PERCENTILE = 0.05  # The first test needs half of an issue below this familiarity;
UNFAMILIAR_MEMBER_PERCENTILE = 0.4  # its members are below this, divided by its in-scope submissions.
MAX_MEMBER_Z_GAP = 2.5  # Nor is a member this many standard deviations more familiar than its issue.
ATYPICAL_PERCENTILE = 0.4  # The second test learns a subject from the submissions below this,
MAX_CORE_PERCENTILE = 0.2  # if their median share of core terms is below this;
SUBJECT_MEMBER_PERCENTILE = 0.99  # its members fit the subject better than this.
SUBJECT_FITTING_ROUNDS = 2  # The second round learns from the members alone.
SUBJECT_PSEUDOCOUNT = 20  # Texts with the references' term rates added to a subject.
# References that fit the subject as well as its median member: the evidence fades over these ranges.
PEER_FRACTION_RANGE = (0.001, 0.002)
PEERS_PER_MEMBER_RANGE = (0.6, 1.2)
MAX_THEME_TERM_RATE = 0.1  # A term of an issue's name that is this rare among the references,
MIN_THEME_TERM_FRACTION = 0.5  # and in this fraction of the members, announces their subject.


class _TestResult(NamedTuple):
    is_member: np.ndarray  # By row of the batch.
    certainty: float  # From zero to one.


@cache_per_snapshot
def get_batches(snapshot: Snapshot) -> pd.DataFrame:
    """Return ``batch``, ``submission``, ``journal``, ``editor`` and ``is_issue`` for batches of enough size.

    A batch is an issue, or an editor's regular submissions in twelve months that start in January or July.
    """
    rows = _label_issues(snapshot)
    issues, regular = rows[rows["is_issue"]], rows[~rows["is_issue"] & (rows["editor"] != MISSING_INDEX)]
    quarters = snapshot.get_quarters(regular["submitted"])
    parts = [issues.assign(editor_key=MISSING_INDEX, period=issues["section"], offset=0)] + [
        regular.assign(editor_key=regular["editor"], period=(quarters + offset) // 4, offset=offset)
        for offset in (0, 2)
    ]
    rows = pd.concat(parts, ignore_index=True)
    rows["batch"] = build_composite_key(rows, "journal", "editor_key", "period", "offset")
    sizes = rows.groupby("batch")["submission"].transform("size")
    is_large = sizes >= np.where(rows["is_issue"], MIN_ISSUE_MEMBERS, MIN_EDITOR_MEMBERS)
    return rows.loc[is_large, ["batch", "submission", "journal", "editor", "is_issue"]]


@cache_per_snapshot
def find_foreign_submissions(snapshot: Snapshot) -> pd.DataFrame:
    """Return the rows of ``get_batches`` that are out of scope, with two values of their batch.

    ``certainty`` is in (0, 1]. ``is_announced`` is whether the issue's name gives the members' subject.
    """
    batches, table = get_batches(snapshot), snapshot.tables_without_text["submissions"]
    has_abstract = table["abstract"].notna().to_numpy()[batches["submission"]]
    parts = [
        batches.iloc[:0].assign(certainty=0.0, is_announced=False),
        *_test_batches(snapshot, batches[has_abstract], ABSTRACT_SKETCH),
        *_test_batches(snapshot, batches[~has_abstract & batches["is_issue"]], TITLE_SKETCH),
    ]
    rows = pd.concat(parts, ignore_index=True)
    sizes = rows.groupby("batch")["submission"].transform("size")
    editor_counts = rows["editor"].where(rows["editor"] != MISSING_INDEX).groupby(rows["batch"])
    is_large = sizes >= np.where(rows["is_issue"], MIN_ISSUE_MEMBERS, MIN_EDITOR_MEMBERS)
    return rows[is_large & (sizes >= MIN_MEMBERS_PER_EDITOR * editor_counts.transform("nunique"))]


@cache_per_snapshot
def _label_issues(snapshot: Snapshot) -> pd.DataFrame:
    """Return one research article per resubmission group, with ``is_issue``."""
    rows = get_research_submissions(snapshot).drop_duplicates("resubmission_group")
    rows = rows[["submission", "journal", "section", "editor", "submitted"]]
    spans = rows.groupby("section")["submitted"]
    is_brief = spans.transform("max") - spans.transform("min") <= MAX_ISSUE_DAYS
    # In a short log every section is brief, but an issue is also small.
    is_small = spans.transform("size") < MIN_REFERENCES
    return rows.assign(is_issue=is_brief & is_small & (rows["section"] != MISSING_INDEX))


def _test_batches(snapshot: Snapshot, batches: pd.DataFrame, config: SketchConfig) -> list[pd.DataFrame]:
    """Return the members of each batch that is foreign by the text field of ``config``."""
    has_text = snapshot.tables_without_text["submissions"][config.name].notna().to_numpy()
    if batches.empty:
        return []
    references = _label_issues(snapshot).query("not is_issue")
    references = references[
        has_text[references["submission"]] & references["journal"].isin(batches["journal"])
    ]
    by_journal = references.groupby("journal")
    counts = by_journal["submission"].transform("size")
    is_sampled = by_journal.cumcount() % -(-counts // MAX_REFERENCES) == 0
    references = references.assign(count=counts)[is_sampled & (counts >= MIN_REFERENCES)]
    batches = batches[has_text[batches["submission"]] & batches["journal"].isin(references["journal"])]
    if batches.empty:
        return []
    submissions = np.union1d(references["submission"], batches["submission"])
    texts = TextColumn(snapshot.log, "submissions", config.name, submissions)
    terms = snapshot.sketch_cache.get_sketches(texts, config)["terms"]
    name_terms, parts = _get_issue_name_terms(snapshot, batches), []
    for journal, rows in batches.groupby("journal"):
        regular = references[references["journal"] == journal]
        vocabulary = _Vocabulary(
            terms[submissions.searchsorted(regular["submission"])], regular["count"].max()
        )
        row_terms = terms[submissions.searchsorted(rows["submission"])]
        rows = rows.assign(
            text=np.arange(len(rows)),
            reference=pd.Index(regular["submission"]).get_indexer(rows["submission"]),
        )
        rows = rows.assign(**vocabulary.rank_texts(row_terms, rows["reference"].to_numpy()))
        for key, batch in rows[_select_candidates(rows)].groupby("batch"):
            matrix = _build_term_matrix(row_terms[batch["text"]])
            is_member, certainty = vocabulary.test_batch(batch, matrix, config is ABSTRACT_SKETCH)
            if certainty > 0 and is_member.any():
                members = batch.loc[is_member, batches.columns]
                is_announced = key in name_terms and vocabulary.is_theme(
                    name_terms[key], matrix[np.flatnonzero(is_member)]
                )
                parts.append(members.assign(certainty=certainty, is_announced=is_announced))
    return parts


def _select_candidates(rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows whose batch is in the journal's language and has enough atypical texts."""
    is_atypical = rows[["familiarity", "core"]].min(axis=1) < ATYPICAL_PERCENTILE
    by_batch = rows.assign(is_atypical=is_atypical, core=rows["core"].where(is_atypical)).groupby("batch")
    min_count = np.where(rows["is_issue"], MIN_ISSUE_MEMBERS, MIN_EDITOR_MEMBERS)
    return (
        (by_batch["is_atypical"].transform("sum") >= min_count)
        & (by_batch["function_word_ratio"].transform("mean") >= MIN_FUNCTION_WORD_RATIO)
        & (rows["is_issue"] | (by_batch["core"].transform("median") <= MAX_CORE_PERCENTILE))
    )


def _get_issue_name_terms(snapshot: Snapshot, batches: pd.DataFrame) -> dict[int, np.ndarray]:
    """Return the term buckets of each issue's name, by batch."""
    issues = batches[batches["is_issue"]].drop_duplicates("batch")
    if issues.empty:
        return {}
    names = TextColumn(snapshot.log, "submissions", "section", issues["submission"])
    terms = snapshot.sketch_cache.get_sketches(names, TITLE_SKETCH)["terms"]
    return {
        batch: row[row != 0] % TERM_BUCKET_COUNT for batch, row in zip(issues["batch"], terms, strict=True)
    }


def _build_term_matrix(terms: np.ndarray) -> sparse.csr_array:
    """Return the incidence matrix of texts by term buckets. ``terms`` is padded with zeros."""
    is_term = terms != 0
    columns = (terms[is_term] % TERM_BUCKET_COUNT).astype(np.int32)
    offsets = np.r_[0, is_term.sum(axis=1).cumsum()]
    return sparse.csr_array(
        (np.ones(len(columns), np.float32), columns, offsets), (len(terms), TERM_BUCKET_COUNT)
    )


def _average_over_terms(matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    return matrix @ values.astype(np.float32, copy=False) / np.diff(matrix.indptr).clip(min=1)


class _Vocabulary:
    """The terms of a journal's references, which are a sample of ``regular_count`` regular submissions."""

    def __init__(self, terms: np.ndarray, regular_count: int) -> None:
        self.matrix, self.size, self.regular_count = _build_term_matrix(terms), len(terms), regular_count
        self.counts = np.bincount(self.matrix.indices, minlength=TERM_BUCKET_COUNT).astype(np.float32)

    def rank_texts(self, terms: np.ndarray, references: np.ndarray) -> dict[str, np.ndarray]:
        """Return ``familiarity`` and ``core`` percentiles, ``familiarity_z`` and ``function_word_ratio``.

        ``references`` is each text's index among the references, or ``MISSING_INDEX``.
        """
        matrix, rates = _build_term_matrix(terms), self.counts / self.size
        # A reference's own use of a term does not make it familiar.
        familiarity = _average_over_terms(self.matrix, np.log(self.counts.clip(min=1) - 0.5))
        own_familiarity = _average_over_terms(matrix, np.log(self.counts + 0.5))
        own_familiarity = np.where(references == MISSING_INDEX, own_familiarity, familiarity[references])
        is_core = (rates > CORE_TERM_RATES[0]) & (rates < CORE_TERM_RATES[1])
        core, own_core = (_average_over_terms(each, is_core) for each in (self.matrix, matrix))
        is_function_word = self.counts >= np.sort(self.counts[self.counts > 0])[-FUNCTION_WORD_COUNT:].min()
        function_words, own_function_words = (each @ is_function_word for each in (self.matrix, matrix))
        return {
            "familiarity": np.sort(familiarity).searchsorted(own_familiarity, "right") / self.size,
            "familiarity_z": (own_familiarity - familiarity.mean())
            / max(familiarity.std(), MIN_FAMILIARITY_SCALE),
            "core": np.sort(core).searchsorted(own_core, "right") / self.size,
            "function_word_ratio": own_function_words / function_words.mean(),
        }

    def test_batch(self, batch: pd.DataFrame, matrix: sparse.csr_array, has_abstracts: bool) -> _TestResult:
        """Apply both tests. Titles are too short for the second, and any editor has a rare speciality."""
        familiarity = batch["familiarity"].to_numpy()
        if batch["is_issue"].iloc[0] and np.median(familiarity) <= UNFAMILIAR_PERCENTILE:
            in_scope_count = 2 * (familiarity > 0.5).sum()  # Half of those are above the references' median.
            threshold = max(UNFAMILIAR_MEMBER_PERCENTILE / max(in_scope_count, 1), UNFAMILIAR_PERCENTILE)
            z_scores = batch["familiarity_z"].to_numpy()
            return _TestResult(
                (familiarity <= threshold) & (z_scores <= np.median(z_scores) + MAX_MEMBER_Z_GAP), 1
            )
        is_atypical = np.minimum(familiarity, batch["core"].to_numpy()) < ATYPICAL_PERCENTILE
        if not has_abstracts or batch["core"][is_atypical].median() > MAX_CORE_PERCENTILE:
            return _TestResult(is_atypical, 0)
        is_member = is_atypical
        for _ in range(SUBJECT_FITTING_ROUNDS):
            fits, reference_fits = self._fit_subject(matrix, is_member, batch["reference"].to_numpy())
            is_member = fits > np.quantile(reference_fits, SUBJECT_MEMBER_PERCENTILE)
            if is_member.sum() < MIN_ISSUE_MEMBERS:
                return _TestResult(is_member, 0)
        peer_fraction = ((reference_fits > np.median(fits[is_member])).sum() + 1) / self.size
        peers_per_member = peer_fraction * self.regular_count / is_member.sum()
        doubt = max(
            apply_ramp(peer_fraction, *PEER_FRACTION_RANGE),
            apply_ramp(peers_per_member, *PEERS_PER_MEMBER_RANGE),
        )
        return _TestResult(is_member, 1 - float(doubt))

    def _fit_subject(
        self, matrix: sparse.csr_array, is_example: np.ndarray, references: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the naive Bayes log odds per term of the examples' subject: for the batch, and for the rest.

        An example is scored without its own terms.
        """
        columns = np.unique(matrix.indices)
        batch = matrix[:, columns]
        counts = batch.T @ is_example
        other_counts = self.counts[columns] - batch.T @ (references != MISSING_INDEX)
        prior_counts = SUBJECT_PSEUDOCOUNT * (other_counts + 1) / self.size
        weights = np.zeros((2, TERM_BUCKET_COUNT), np.float32)
        weights[:, columns] = np.log1p([counts, (counts - 1).clip(min=0)] / prior_counts)
        fits = np.where(is_example, *(_average_over_terms(matrix, each) for each in weights[::-1]))
        reference_fits = _average_over_terms(self.matrix, weights[0])
        return fits, np.delete(reference_fits, references[references != MISSING_INDEX])

    def is_theme(self, terms: np.ndarray, members: sparse.csr_array) -> bool:
        """Return whether one of ``terms`` is rare among the references and usual among the ``members``."""
        rare_terms = terms[self.counts[terms] <= MAX_THEME_TERM_RATE * self.size]
        return bool((members[:, rare_terms].sum(axis=0) >= MIN_THEME_TERM_FRACTION * members.shape[0]).any())
