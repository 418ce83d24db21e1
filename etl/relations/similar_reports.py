"""Review reports that share wording, excluding the boilerplate of review forms."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from etl.calibration.baselines import select_baseline_rows
from etl.relations.article_types import find_non_research_articles
from etl.relations.similar_manuscripts import find_similar_manuscripts, group_resubmissions
from etl.relations.teams import compare_teams
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot
from etl.text.corpus import Corpus
from etl.text.phrase_search import build_shared_hash_matrix, find_phrase_sharing_pairs
from etl.text.sketch_cache import TextColumn
from etl.text.sketches import REPORT_SKETCH


def get_written_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Return the first-round reports that have a text, oldest first.

    The columns are ``review`` (the index in ``snapshot.reviews``), ``submission``, ``person``, ``journal``,
    ``submitted``, ``completed``, ``at`` (completed,
    or else submitted), ``word_count`` and ``citation_count`` (words that request or give a citation).
    """
    return _compare_reports(snapshot)[0]


@cache_per_snapshot
def find_similar_reports(snapshot: Snapshot) -> pd.DataFrame:
    """Return each pair of similar reports in both directions.

    ``report`` and ``other`` index ``get_written_reports``, and give ``submission``, ``person``,
    ``other_submission`` and ``other_person``. ``same_group`` is true within a resubmission group or a joint
    review. ``different_reviewers`` needs both reviewers to be known. ``_find_overlapping_pairs`` gives the
    rest.
    """
    reports, pairs = _compare_reports(snapshot)
    forward = pairs.rename(columns={"later": "report", "earlier": "other"})
    backward = pairs.rename(columns={"earlier": "report", "later": "other"})
    pairs = pd.concat([forward, backward], ignore_index=True)
    report, other = (reports.take(pairs[side]).reset_index(drop=True) for side in ("report", "other"))
    groups = group_resubmissions(snapshot)
    are_identified = (report["person"] != MISSING_INDEX) & (other["person"] != MISSING_INDEX)
    return pairs.assign(
        submission=report["submission"],
        person=report["person"],
        other_submission=other["submission"],
        other_person=other["person"],
        same_group=(groups[report["submission"]] == groups[other["submission"]])
        | _is_joint_review(snapshot, pairs, report["submission"], other["submission"]),
        different_reviewers=are_identified & (report["person"] != other["person"]),
    )


MIN_JOINT_REVIEW_WORD_COUNT = 150  # Words other than boilerplate. A stock report is shorter.
MAX_JOINT_REVIEW_GAP_DAYS = 120  # Between the two submissions.


def _is_joint_review(snapshot: Snapshot, pairs: pd.DataFrame, left: pd.Series, right: pd.Series) -> pd.Series:
    """Return a mask of the report ``pairs`` that are one review of the submissions ``left`` and ``right``.

    Such a report is long, and occurs only on two submissions that one editor handled at about the same time,
    and that share a team or a subject; or on a comment and its reply.
    """
    is_exclusive = right.groupby(pairs["report"]).transform("nunique") == 1
    is_exclusive &= left.groupby(pairs["other"]).transform("nunique") == 1
    editors, times = (snapshot.all_submissions[column].to_numpy() for column in ("editor", "submitted"))
    is_concurrent = (editors[left] == editors[right]) & (
        np.abs(times[left] - times[right]) <= MAX_JOINT_REVIEW_GAP_DAYS
    )
    similar = find_similar_manuscripts(snapshot)
    keys = np.maximum(left, right) * 2**32 + np.minimum(left, right)
    is_related = keys.isin(similar["later"] * 2**32 + similar["earlier"]) | (
        compare_teams(snapshot, left, right) == 1
    )
    is_notice = find_non_research_articles(snapshot)
    is_exchange = is_notice[left] & is_notice[right]
    is_long = pairs["original_word_count"] >= MIN_JOINT_REVIEW_WORD_COUNT
    return is_exclusive & is_long & ((is_concurrent & is_related) | is_exchange)


@cache_per_snapshot
def _compare_reports(snapshot: Snapshot) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the reports and their overlapping pairs together, so that the sketches need not be kept."""
    has_text = snapshot.tables_without_text["reviews"]["text"].notna()
    reports = snapshot.reviews[snapshot.reviews["first"] & has_text[snapshot.reviews.index]]
    reports = snapshot.join_submission_columns(
        reports[["submission", "person", "completed"]], "journal", "submitted"
    )
    reports["at"] = reports["completed"].fillna(reports["submitted"])
    reports = reports.sort_values("at", kind="stable")
    texts = TextColumn(snapshot.log, "reviews", "text", reports.index)
    sketches = snapshot.sketch_cache.get_sketches(texts, REPORT_SKETCH)
    reports = reports.assign(
        word_count=sketches["words"].astype(int), citation_count=sketches["citing"].astype(int)
    )
    reports = reports.reset_index(names="review")
    corpus = Corpus(sketches, select_baseline_rows(snapshot, reports["at"]))
    pairs = _find_overlapping_pairs(corpus, reports)
    paired = np.union1d(pairs["later"], pairs["earlier"])
    notes = _select_procedural_notes(texts, paired[sketches["words"][paired] <= MAX_NOTE_WORD_COUNT])
    return reports, pairs[~(pairs["later"].isin(notes) & pairs["earlier"].isin(notes))]


MAX_NOTE_WORD_COUNT = 80
NOTE_BATCH_SIZE = 20_000  # Texts per query.
# A co-review, a report in a file, or approval of a revision: honest reviewers say these in the same words.
_NOTE_PATTERN = (
    r"\bco-?review|\b(?:see|find|in) (?:\w+ ){0,2}(?:attach|annotated|uploaded)|\b(?:comments"
    r"|report|review) (?:is|are) attached"
    r"|\b(?:addressed|answered|resolved) (?:\w+ ){0,4}(?:comments|concerns|questions)"
    r"|\b(?:comments|concerns) have (?:\w+ )?been (?:\w+ )?(?:addressed|resolved)|见附件|共同审稿"
    r"|已按.{0,8}修改"
)


def _select_procedural_notes(texts: TextColumn, positions: np.ndarray) -> np.ndarray:
    """Return the ``positions`` whose text is a note about the review and not a report."""
    notes = [positions[:0]]
    for start in range(0, len(positions), NOTE_BATCH_SIZE):
        batch = positions[start : start + NOTE_BATCH_SIZE]
        is_note = pc.match_substring_regex(texts.read_batch(batch), _NOTE_PATTERN, ignore_case=True)
        notes.append(batch[np.asarray(is_note)])
    return np.concatenate(notes)


MIN_SHARED_PHRASES = 3  # Sampled phrases that make two reports a candidate pair.
MIN_PHRASE_OVERLAP = 0.15  # Pairs with less ``wording`` are dropped.
LOWEST_HASH_COUNT = (
    16  # Reports of any length sample their lowest hashes, so those estimate boilerplate best.
)
ORIGINAL_LENGTH_FACTOR = 1.5  # Allowance for the error of the length estimated from those hashes.


def _find_overlapping_pairs(corpus: Corpus, reports: pd.DataFrame) -> pd.DataFrame:
    """Return ``later``, ``earlier``, ``wording`` (phrase overlap), ``cosine`` and ``original_word_count``.

    The last is the shorter report's estimated length without boilerplate. Zeroes boilerplate in the sketches.
    """
    samples = corpus.sketches["phrases"]
    phrases, sample_sizes = build_shared_hash_matrix(samples), np.count_nonzero(samples, axis=1)
    is_boilerplate = _find_boilerplate(phrases.sign(), sample_sizes, reports["journal"].to_numpy())
    boilerplate = phrases[:, np.flatnonzero(is_boilerplate)]
    samples[boilerplate.indices, boilerplate.data - 1] = 0
    pairs = find_phrase_sharing_pairs(phrases[:, np.flatnonzero(~is_boilerplate)], MIN_SHARED_PHRASES)
    pairs["wording"] = corpus.compute_phrase_overlap(pairs["later"], pairs["earlier"])
    pairs = pairs[pairs["wording"] >= MIN_PHRASE_OVERLAP]
    original_fraction = np.count_nonzero(samples[:, :LOWEST_HASH_COUNT], axis=1) / LOWEST_HASH_COUNT
    word_counts = np.minimum(
        np.count_nonzero(samples, axis=1) / corpus.sketches["sampled"],
        ORIGINAL_LENGTH_FACTOR * original_fraction * corpus.sketches["words"],
    )
    return pairs.assign(
        cosine=corpus.compute_cosines(pairs["later"], pairs["earlier"]),
        original_word_count=np.minimum(word_counts[pairs["later"]], word_counts[pairs["earlier"]]),
    )


MAX_RARE_PHRASE_REPORTS = 2  # A phrase in at most this many reports is rare.
MIN_RARE_PHRASE_FRACTION = 0.25  # A report is original if this fraction of its sampled phrases is rare,
MIN_RARE_PHRASES = 10  # and at least this many.
MIN_BOILERPLATE_REPORTS = 12  # A phrase is boilerplate if it is in this many reports,
MIN_ORIGINAL_REPORT_FRACTION = 0.5  # of which this fraction is original.
MIN_FORM_REPORTS = 15  # So is a phrase in this many reports of one journal,
MIN_FORM_REPORT_FRACTION = 0.12  # and this fraction: low, as long reports sample less of a form.


def _find_boilerplate(
    phrases: sparse.csc_array, sample_sizes: np.ndarray, journals: np.ndarray
) -> np.ndarray:
    """Return a mask over the columns of ``phrases`` (reports by phrases) of form text and stock phrases.

    Those occur in many reports beside original text. A recycled report can be as frequent, but contains no
    original text, so its phrases are kept.
    """
    report_counts = np.diff(phrases.indptr)
    rare_counts = sample_sizes - phrases @ (report_counts > MAX_RARE_PHRASE_REPORTS).astype(np.float32)
    is_original = (rare_counts >= MIN_RARE_PHRASE_FRACTION * sample_sizes) & (rare_counts >= MIN_RARE_PHRASES)
    is_boilerplate = report_counts >= MIN_BOILERPLATE_REPORTS
    is_boilerplate &= is_original.astype(np.float32) @ phrases >= MIN_ORIGINAL_REPORT_FRACTION * report_counts
    frequent_phrases = np.flatnonzero(~is_boilerplate & (report_counts >= MIN_FORM_REPORTS))
    by_journal = sparse.csc_array((np.ones(len(journals), np.float32), (journals, np.arange(len(journals)))))
    counts = (by_journal @ phrases[:, frequent_phrases]).tocoo()
    threshold = np.maximum(MIN_FORM_REPORT_FRACTION * np.bincount(journals)[counts.row], MIN_FORM_REPORTS)
    is_boilerplate[frequent_phrases[counts.col[counts.data >= threshold]]] = True
    return is_boilerplate
