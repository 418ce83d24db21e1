"""Submissions with similar or duplicate titles and abstracts, and groups of resubmissions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import repack_fields

from etl.calibration.baselines import select_baseline_rows
from etl.calibration.surprisal import apply_ramp
from etl.grouping import count_distinct_by_group, label_connected_components
from etl.relations.article_types import find_non_research_articles, find_series_parts
from etl.relations.teams import compare_teams
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot
from etl.text.corpus import Corpus
from etl.text.nearest_neighbors import find_nearest_neighbors
from etl.text.sentences import find_boilerplate_sentences
from etl.text.similarity import find_similar_pairs, find_translations
from etl.text.sketch_cache import TextColumn
from etl.text.sketches import ABSTRACT_SKETCH, TITLE_SKETCH, SketchConfig

MIN_WORD_COUNT = {ABSTRACT_SKETCH: 20, TITLE_SKETCH: 6}  # Shorter texts are not compared.
MAX_PLACEHOLDER_LENGTH = 300  # Bytes. So short an abstract, repeated under several titles, is a placeholder.
MIN_TRANSLATION_AGREEMENT = 0.83  # The duplicate threshold for pairs across languages.
MAX_TRANSLATION_MARGIN = 0.15  # Cap on their margin above it.
_COMPACTION_BATCH_SIZE = 1000  # Records.


@dataclass(frozen=True)
class TextComparison:
    """The texts of one column of ``submissions``, compared with each other."""

    submissions: np.ndarray  # The submission of each text.
    is_baseline: np.ndarray  # Whether each text is in the baseline.
    neighbors: pd.DataFrame  # From ``find_nearest_neighbors``, by text index.
    pairs: pd.DataFrame  # By submission, with the columns of ``_add_duplicate_margins``.
    subjects: Corpus  # The vectors alone, for cosines.


def _compare_texts(snapshot: Snapshot, config: SketchConfig) -> TextComparison:
    is_compared = snapshot.tables_without_text["submissions"][config.name].notna().to_numpy()
    slot_masks = np.zeros(len(is_compared), np.uint64)
    if config is ABSTRACT_SKETCH:
        indices = np.flatnonzero(is_compared)
        is_placeholder, slot_masks[indices] = _find_abstract_boilerplate(snapshot, indices)
        indices = indices[~is_placeholder]
    else:
        indices = np.flatnonzero(is_compared & ~find_non_research_articles(snapshot))

    def select_texts(rows: np.ndarray) -> TextColumn:
        return TextColumn(snapshot.log, "submissions", config.name, rows, slot_masks[rows])

    texts = select_texts(indices)
    sketches = snapshot.sketch_cache.get_sketches(texts, config)
    is_informative = sketches["words"] >= MIN_WORD_COUNT[config]
    submissions, sketches = texts.rows[is_informative], _filter_in_place(sketches, is_informative)
    is_baseline = select_baseline_rows(
        snapshot, snapshot.all_submissions["submitted"].to_numpy()[submissions]
    )

    def get_embeddings(text_indices: np.ndarray) -> np.ndarray:
        return snapshot.sketch_cache.get_embeddings(select_texts(submissions[text_indices]))

    with snapshot.sketch_cache.open_search_cache(config) as search_cache:
        corpus = Corpus(sketches, is_baseline, search_cache)
        neighbors = find_nearest_neighbors(corpus)
        pairs = _add_duplicate_margins(find_similar_pairs(corpus, neighbors), corpus, config)
        if config is ABSTRACT_SKETCH:
            translations = find_translations(corpus, neighbors, get_embeddings)
            margin = (translations["agreement"] - MIN_TRANSLATION_AGREEMENT).clip(
                upper=MAX_TRANSLATION_MARGIN
            )
            pairs = pd.concat([pairs, translations.assign(margin=margin, translated=True)], ignore_index=True)
    pairs = pairs.assign(later=submissions[pairs["later"]], earlier=submissions[pairs["earlier"]])
    subjects = Corpus(repack_fields(sketches[["vector", "chinese"]]), is_baseline)
    return TextComparison(submissions, is_baseline, neighbors, pairs, subjects)


def _find_abstract_boilerplate(snapshot: Snapshot, submissions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each abstract is a placeholder, and the slot mask of its boilerplate sentences."""
    texts = TextColumn(snapshot.log, "submissions", "abstract", submissions)
    records = snapshot.sketch_cache.get_sentence_records(texts)
    is_short = records["total_length"] <= MAX_PLACEHOLDER_LENGTH
    # Short texts are compared by their first sentence, since a placeholder may end in a date or an id.
    first_sentences, titles = (
        records["hashes"][is_short, 0],
        _get_title_codes(snapshot)[submissions[is_short]],
    )
    codes = pd.factorize(first_sentences)[0]
    is_placeholder = records["is_instruction"].copy()
    is_placeholder[is_short] |= (count_distinct_by_group(titles, codes)[codes] > 1) & (first_sentences != 0)
    return is_placeholder, find_boilerplate_sentences(records, texts.keys)


@cache_per_snapshot
def _get_title_codes(snapshot: Snapshot) -> np.ndarray:
    """Return a code per title that ignores case and punctuation; a unique one where there is no title."""
    titles = snapshot.tables_without_text["submissions"]["title"].str.lower()
    codes = titles.str.replace(r"[\s!-/:-@]+", "", regex=True).factorize()[0]
    return np.where(codes == MISSING_INDEX, len(codes) + np.arange(len(codes)), codes)


def _filter_in_place(records: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return ``records[mask]``, overwriting ``records`` to avoid a copy that may take gigabytes."""
    indices, raw_bytes = np.flatnonzero(mask), records.view(np.uint8).reshape(len(records), records.itemsize)
    for start in range(0, len(indices), _COMPACTION_BATCH_SIZE):
        batch = indices[start : start + _COMPACTION_BATCH_SIZE]
        raw_bytes[start : start + len(batch)] = raw_bytes[batch]
    return records[: len(indices)]


MIN_SIMILARITY_SCALE = {"closeness": 0.04, "wording": 0.02}  # Floors on the baselines' scales.
MIN_BASELINE_TEXTS = 30  # Per language. With fewer, the baseline similarity is zero.
LOWER_SIGMA_QUANTILE = 0.16  # One standard deviation below the median.
DUPLICATE_CLOSENESS_Z = 4.5  # The duplicate threshold, as a z-score of closeness,
MIN_DUPLICATE_THRESHOLD = {ABSTRACT_SKETCH: 0.57, TITLE_SKETCH: 0.9}  # but at least this closeness
MAX_DUPLICATE_THRESHOLD = 0.92  # and at most this.
MIN_WORDING_Z = 3  # Above this z-score of wording, a pair is kept whatever its closeness.


def _add_duplicate_margins(pairs: pd.DataFrame, corpus: Corpus, config: SketchConfig) -> pd.DataFrame:
    """Return the ``pairs`` that are more similar than a typical nearest neighbor.

    Adds the baselines ``usual_closeness``, ``closeness_scale``, ``usual_wording`` and ``wording_scale``, and
    ``margin``: closeness minus the duplicate threshold. A baseline is zero if the log is too short for one.
    """
    is_baseline, is_chinese = corpus.history[pairs["later"]], corpus.chinese[pairs["later"]]
    for metric, min_scale in MIN_SIMILARITY_SCALE.items():
        medians, scales = np.zeros(2), np.zeros(2)
        for language in (0, 1):
            nearest = pairs[is_baseline & (is_chinese == language)].groupby("later")[metric].max()
            has_baseline = len(nearest) >= MIN_BASELINE_TEXTS
            lower, medians[language] = (
                nearest.quantile([LOWER_SIGMA_QUANTILE, 0.5]) if has_baseline else (0, 0)
            )
            scales[language] = max(medians[language] - lower, min_scale)
        pairs[f"usual_{metric}"] = medians[is_chinese.astype(int)]
        pairs[f"{metric}_scale"] = scales[is_chinese.astype(int)]
    # The threshold rises where all of a journal's texts are similar.
    threshold = pairs["usual_closeness"] + DUPLICATE_CLOSENESS_Z * pairs["closeness_scale"]
    threshold = threshold.clip(MIN_DUPLICATE_THRESHOLD[config], MAX_DUPLICATE_THRESHOLD)
    shares_wording = pairs["wording"] > pairs["usual_wording"] + MIN_WORDING_Z * pairs["wording_scale"]
    is_similar = shares_wording | (pairs["closeness"] > pairs["usual_closeness"])
    return pairs.assign(margin=pairs["closeness"] - threshold)[is_similar]


@cache_per_snapshot
def compare_titles(snapshot: Snapshot) -> TextComparison:
    return _compare_texts(snapshot, TITLE_SKETCH)


@cache_per_snapshot
def compare_abstracts(snapshot: Snapshot) -> TextComparison:
    return _compare_texts(snapshot, ABSTRACT_SKETCH)


@cache_per_snapshot
def find_similar_manuscripts(snapshot: Snapshot) -> pd.DataFrame:
    """Return the pairs of submissions (``later``, ``earlier``) whose texts are unusually similar.

    The other columns are ``closeness``, ``wording``, those of ``_add_duplicate_margins``, ``translated``,
    ``same_team`` (see ``compare_teams``), ``same_title`` and ``by_title``. Titles are used only where an
    abstract is missing. Pairs whose likeness a notice or a series explains are omitted.
    """
    parts = [pd.DataFrame({"later": [], "earlier": []}, dtype=np.int64)]
    has_abstract = np.zeros(len(snapshot.all_submissions), bool)
    if snapshot.has_columns("submissions.abstract"):
        has_abstract[compare_abstracts(snapshot).submissions] = True
        parts.append(compare_abstracts(snapshot).pairs)
    if snapshot.has_columns("submissions.title"):
        pairs = compare_titles(snapshot).pairs
        parts.append(
            pairs[~(has_abstract[pairs["later"]] & has_abstract[pairs["earlier"]])].assign(by_title=True)
        )
    metrics = [
        column for metric in MIN_SIMILARITY_SCALE for column in (metric, f"usual_{metric}", f"{metric}_scale")
    ]
    pairs = pd.concat(parts, ignore_index=True)
    pairs = pairs.reindex(columns=["later", "earlier", "margin", *metrics, "translated", "by_title"])
    pairs = pairs.assign(translated=pairs["translated"].notna(), by_title=pairs["by_title"].notna())
    titles = _get_title_codes(snapshot)
    pairs = pairs.assign(
        same_team=compare_teams(snapshot, pairs["later"], pairs["earlier"]),
        same_title=titles[pairs["later"]] == titles[pairs["earlier"]],
    )
    return pairs[~_is_explained_by_article_type(snapshot, pairs)]


def _is_explained_by_article_type(snapshot: Snapshot, pairs: pd.DataFrame) -> pd.Series:
    """Return a mask of the ``pairs`` that are alike as notices, as a notice and its article, or as a series.

    No article type explains a research abstract that another team has copied.
    """
    later, earlier = pairs["later"].to_numpy(), pairs["earlier"].to_numpy()
    is_notice, labels = find_non_research_articles(snapshot), _find_series_labels(snapshot)
    is_copy = (pairs["same_team"] == 0) & (pairs["margin"] > 0) & ~(is_notice[later] & is_notice[earlier])
    in_series = (labels[later] == labels[earlier]) & (labels[later] != MISSING_INDEX) & ~pairs["same_title"]
    is_sibling = in_series & (pairs["by_title"] | (pairs["closeness"] < MIN_VERBATIM_CLOSENESS))
    return ((is_notice[later] | is_notice[earlier]) & ~is_copy) | is_sibling


MIN_SERIES_SIZE = 3  # Distinct titles with one label.
_SERIES_LABEL_PATTERN = r"^(?P<label>[^:：]{4,40})[:：].{10}"


def _find_series_labels(snapshot: Snapshot) -> np.ndarray:
    """Return a code for each title's recurring label, such as "Registered report:", or ``MISSING_INDEX``."""
    titles = snapshot.tables_without_text["submissions"]["title"]
    labelled = titles[titles.str.contains("[:：]", na=False)].str.lower()
    labels = labelled.str.extract(_SERIES_LABEL_PATTERN)["label"].dropna()
    codes = labels.factorize()[0]
    sizes = count_distinct_by_group(_get_title_codes(snapshot)[labels.index], codes)[codes]
    series = np.full(len(titles), MISSING_INDEX)
    series[labels.index] = np.where(sizes >= MIN_SERIES_SIZE, codes, MISSING_INDEX)
    return series


DUPLICATE_RAMP_START = -0.045  # The margin at which ``duplicate_score`` leaves zero.
SAME_TEAM_RAMP_START = 0.0  # Higher, because a team's next abstract reuses the topic and words of its last.
DUPLICATE_RAMP_WIDTH = 0.11  # The further margin over which it reaches one.
MIN_VERBATIM_CLOSENESS = (
    0.8  # From this closeness, a text is a copy, and not a companion or template sibling.
)
# Independent studies of one question share terms but not phrases, so they need a higher closeness.
INDEPENDENT_WORDING_RANGE = (0.1, 0.2)  # Over this phrase overlap, the further margin falls to zero
INDEPENDENT_WORDING_MARGIN = 0.06  # from this.
LIKELY_DUPLICATE_SCORE = 0.5  # Above this ``duplicate_score``, two submissions count as one manuscript.


@cache_per_snapshot
def find_duplicate_candidates(snapshot: Snapshot) -> pd.DataFrame:
    """Return the similar pairs that may be one manuscript, with a ``duplicate_score`` in (0, 1]."""
    pairs = find_similar_manuscripts(snapshot)
    is_own_abstract = (pairs["same_team"] == 1) & ~pairs["by_title"] & ~pairs["translated"]
    start = np.where(is_own_abstract, SAME_TEAM_RAMP_START, DUPLICATE_RAMP_START)
    shared_wording = apply_ramp(
        pairs["wording"].mask(pairs["by_title"]).fillna(1), *INDEPENDENT_WORDING_RANGE
    )
    start = start + INDEPENDENT_WORDING_MARGIN * (1 - shared_wording)
    pairs = pairs.assign(duplicate_score=apply_ramp(pairs["margin"], start, start + DUPLICATE_RAMP_WIDTH))
    part = find_series_parts(snapshot)["part"].to_numpy()
    is_companion = (part[pairs["later"]] != part[pairs["earlier"]]) & (pairs["same_team"] != 0)
    return pairs[
        (pairs["duplicate_score"] > 0) & ~(is_companion & (pairs["closeness"] < MIN_VERBATIM_CLOSENESS))
    ]


@cache_per_snapshot
def group_resubmissions(snapshot: Snapshot) -> np.ndarray:
    """Return, for each submission, the first submission of its resubmission group.

    A group joins declared resubmissions, and one team's duplicates and parts of a series.
    """
    declared = snapshot.all_submissions[snapshot.all_submissions["previous"] != MISSING_INDEX]
    duplicates = find_duplicate_candidates(snapshot).query(
        "duplicate_score > @LIKELY_DUPLICATE_SCORE and same_team != 0"
    )
    parts = find_series_parts(snapshot).query("first >= 0")
    parts = parts[compare_teams(snapshot, parts.index, parts["first"]) != 0]
    later = np.r_[declared["submission"], duplicates["later"], parts.index]
    earlier = np.r_[declared["previous"], duplicates["earlier"], parts["first"]]
    return label_connected_components(len(snapshot.all_submissions), later, earlier)
