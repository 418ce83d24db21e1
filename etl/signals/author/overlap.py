"""Duplicate submissions, and families of similar manuscripts."""

import re

import numpy as np
import pandas as pd

from etl.calibration.surprisal import (
    CONTEXT_SURPRISAL,
    HARD_FACT_SURPRISAL,
    apply_ramp,
    apply_soft_cap,
    compute_binomial_surprisal,
    compute_t_surprisal,
)
from etl.grouping import drop_duplicate_keys
from etl.relations.review_statistics import MAJOR_REVISION, MINOR_REVISION
from etl.relations.similar_manuscripts import (
    LIKELY_DUPLICATE_SCORE,
    MIN_VERBATIM_CLOSENESS,
    TextComparison,
    compare_abstracts,
    compare_titles,
    find_duplicate_candidates,
    find_similar_manuscripts,
    group_resubmissions,
)
from etl.relations.teams import compare_teams
from etl.signals.definition import Kind, Statistic, Text
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_from_column, sum_in_time_window
from etl.signals.registry import register_signal
from etl.signals.required_columns import TEXT_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot
from etl.text.nearest_neighbors import NEIGHBOR_COUNT

IDENTICAL_TITLE_CLOSENESS = 0.995  # Above this, two titles are the same. Similar ones may be a series.
MIN_MATCH_CLOSENESS = 0.7  # Below this, a sentence says "resembles" and not "matches".
_MATCH_OPENING = (
    "Its text matches {other} (similarity {similarity:.2f})",
    "其文本与 {other} 相符（相似度 {similarity:.2f}）",
)


def _get_pair_submissions(snapshot: Snapshot, pairs: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the rows of the later and of the earlier submissions, indexed like ``pairs``."""
    return [snapshot.all_submissions.take(pairs[side]).set_axis(pairs.index) for side in ("later", "earlier")]


def _describe_matches(pairs: pd.DataFrame) -> pd.DataFrame:
    """Add the ``similarity`` that sentences quote, and ``is_partial`` where the texts are not near copies."""
    return pairs.assign(
        similarity=pairs["closeness"].fillna(0).clip(upper=1),
        is_partial=pairs["closeness"] < MIN_MATCH_CLOSENESS,
    )


def _build_match_variants(english_ending: str, chinese_ending: str) -> dict[str, Text]:
    """Return the sentences for a translation, a match of titles and a partial match, with these endings."""
    openings = {
        "translated": ("Its abstract reads as a translation of {other}", "其摘要像是 {other} 的译文"),
        "by_title": (
            "Its title resembles that of {other} (similarity {similarity:.2f})",
            "其标题与 {other} 相似（相似度 {similarity:.2f}）",
        ),
        "is_partial": (
            "Its abstract closely resembles that of {other} (similarity {similarity:.2f})",
            "其摘要与 {other} 十分相似（相似度 {similarity:.2f}）",
        ),
    }
    return {
        key: (english + english_ending, chinese + chinese_ending)
        for key, (english, chinese) in openings.items()
    }


def _compute_title_weights(pairs: pd.DataFrame, weights: tuple[float, float]) -> np.ndarray:
    """Return 1 for pairs matched by abstract, and ``weights`` for identical and for similar titles."""
    return np.where(pairs["by_title"], np.where(pairs["closeness"] > IDENTICAL_TITLE_CLOSENESS, *weights), 1)


def _exclude_imported(snapshot: Snapshot, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~snapshot.join_submission_columns(rows, "imported")["imported"]]


DATE_ONLY_TOLERANCE_DAYS = 0.01  # Applies where decisions have dates only, but submissions have times.
STALE_GAP_DAYS_RANGE = (300, 500)  # Over this gap, an undecided submission was increasingly likely abandoned,
STALE_DISCOUNT = 0.6  # which removes up to this much confidence.
UNDATED_MAX_GAP_DAYS = 10  # Without a decision date, only a gap too short for a decision shows an overlap,
UNDATED_CONFIDENCE = 0.6  # with this confidence.
ACCIDENTAL_MAX_GAP_DAYS = 1 / 12  # A duplicate this soon in one journal is a form that was sent twice.
COMPANION_MAX_GAP_DAYS = 7  # Similar submissions to one journal this close together were sent as a set.
LIKELY_REVISION_WEIGHT = 0.4  # Discount where the later submission is probably a revision filed as new.


@cache_per_snapshot
def _find_concurrent_duplicates(snapshot: Snapshot) -> pd.DataFrame:
    """Return the duplicate candidates by one team, or by unknown teams.

    Adds ``gap`` in days, ``is_companion``, and the ``confidence`` from zero to one that one manuscript was
    under consideration twice. It is zero where the team refiled it in the same journal.
    """
    pairs = find_duplicate_candidates(snapshot).query("same_team != 0")
    later, earlier = _get_pair_submissions(snapshot, pairs)
    gap = later["submitted"] - earlier["submitted"]
    are_comparable = snapshot.has_time_of_day("submissions.decided_at") or not snapshot.has_time_of_day(
        "submissions.submitted_at"
    )
    was_open = earlier["decided"] > later["submitted"] + (0 if are_comparable else DATE_ONLY_TOLERANCE_DAYS)
    has_decisions = snapshot.has_columns("submissions.decision") or snapshot.has_columns(
        "submissions.decided_at"
    )
    is_undecided = earlier[["decided", "decision", "published"]].isna().all(axis=1) & has_decisions
    confidence = np.select(
        [was_open, is_undecided, earlier["decided"].isna()],
        [
            1,
            1 - STALE_DISCOUNT * apply_ramp(gap, *STALE_GAP_DAYS_RANGE),
            UNDATED_CONFIDENCE * (gap < UNDATED_MAX_GAP_DAYS),
        ],
    )
    same_journal = later["journal"] == earlier["journal"]
    first_report_times = (
        snapshot.reviews.groupby("submission")["completed"].min().reindex(pairs["earlier"]).to_numpy()
    )
    is_superseded = earlier["decision"].isin(["withdrawn", "revise"]) & (
        first_report_times <= later["submitted"]
    )
    is_withdrawn = (earlier["decision"] == "withdrawn") | (later["decision"] == "withdrawn")
    has_reviewers = np.bincount(snapshot.reviews["submission"], minlength=len(snapshot.all_submissions)) > 0
    is_reviewed_twice = has_reviewers[pairs["later"]] & has_reviewers[pairs["earlier"]]
    is_refiled = is_withdrawn | (gap < ACCIDENTAL_MAX_GAP_DAYS) | (pairs["same_title"] & ~is_reviewed_twice)
    # Nothing is concealed from a journal that receives both together, or gives both to one editor.
    same_editor = (later["editor"] == earlier["editor"]) & (later["editor"] != MISSING_INDEX)
    is_companion = same_journal & (same_editor | (gap < COMPANION_MAX_GAP_DAYS)) & ~pairs["same_title"]
    is_companion &= snapshot.has_columns("submissions.title")
    is_companion &= pairs["by_title"] | (pairs["closeness"] < MIN_VERBATIM_CLOSENESS)
    groups = group_resubmissions(snapshot)
    is_declared = (later["previous"] != MISSING_INDEX) & (
        groups[later["previous"]] == groups[pairs["earlier"]]
    )
    is_legitimate = is_declared | is_companion | (same_journal & (is_superseded | is_refiled))
    is_legitimate |= later["imported"] | earlier["imported"]
    # Where no request for revision is recorded, a completed round that advised one implies it.
    revision_times = _get_revision_advice_times(snapshot)[pairs["earlier"]]
    is_likely_revision = same_journal & is_undecided & (revision_times <= later["submitted"])
    confidence = confidence * np.where(is_likely_revision, LIKELY_REVISION_WEIGHT, 1)
    return pairs.assign(confidence=np.where(is_legitimate, 0, confidence), gap=gap, is_companion=is_companion)


def _get_revision_advice_times(snapshot: Snapshot) -> np.ndarray:
    """Return the time of each submission's last report, or NaN if no report advised a revision."""
    reviews = snapshot.reviews
    advises_revision = (
        reviews["kindness"].isin([MAJOR_REVISION, MINOR_REVISION]).groupby(reviews["submission"]).any()
    )
    last_report_times = reviews.groupby("submission")["completed"].max()
    return last_report_times.where(advises_revision).reindex(snapshot.all_submissions.index).to_numpy()


CONCURRENT_TITLE_WEIGHTS = (0.75, 0.3)  # For identical and for similar titles, where abstracts are missing.
_CONCURRENT_ENDING = (
    ", which was submitted {gap:.0f} days earlier; the log dates no decision on that one in between.",
    "；后者早 {gap:.0f} 天投稿，日志中没有日期在两次投稿之间的决定。",
)


@register_signal(
    name="open_twice",
    statistic=Statistic.OVERLAP,
    kind=Kind.DUPLICATE,
    required_columns=[TEXT_COLUMNS],
    reads_text=True,
    title=("One manuscript under consideration twice", "一稿多投"),
    sentence=(_MATCH_OPENING[0] + _CONCURRENT_ENDING[0], _MATCH_OPENING[1] + _CONCURRENT_ENDING[1]),
    variants=_build_match_variants(*_CONCURRENT_ENDING),
    innocent=(
        "A revision may have been filed as new, the first may have been withdrawn by email or transferred, "
        "or the two may be companion papers.",
        "可能是把修改稿当作新稿提交、前稿已通过邮件撤回或转投，也可能是系列论文。",
    ),
)
def detect_concurrent_submissions(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions that duplicate one of their team's that was still undecided."""
    pairs = _find_concurrent_duplicates(snapshot)
    weight = _compute_title_weights(pairs, CONCURRENT_TITLE_WEIGHTS)
    surprisal = HARD_FACT_SURPRISAL * pairs["duplicate_score"] * pairs["confidence"] * weight
    rows = _describe_matches(pairs).assign(submission=pairs["later"], surprise=surprisal)
    return attach_related_from_column(rows, "earlier")


COPIED_TITLE_WEIGHTS = (0.55, 0.2)  # For identical and for similar titles, where abstracts are missing.
OTHER_SUBMITTER_WEIGHT = 0.5  # Without author lists, another submitter may be a co-author.
_COPIED_ENDING = (
    ", which other people submitted or published {gap:.0f} days earlier.",
    "；后者由其他人早 {gap:.0f} 天投稿或发表。",
)


@register_signal(
    name="strangers_manuscript",
    statistic=Statistic.OVERLAP,
    kind=Kind.DUPLICATE,
    required_columns=[TEXT_COLUMNS, "authorships.person_id|submissions.authors|submissions.submitter_id"],
    reads_text=True,
    title=("Another team's manuscript", "与其他团队的稿件雷同"),
    sentence=(_MATCH_OPENING[0] + _COPIED_ENDING[0], _MATCH_OPENING[1] + _COPIED_ENDING[1]),
    variants=_build_match_variants(*_COPIED_ENDING),
    innocent=(
        "The team may have changed or used other accounts, and the earlier submission may be the copy.",
        "团队成员或所用账号可能有变；较早的那篇也可能才是抄袭者。",
    ),
)
def detect_copied_manuscripts(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions that duplicate an earlier one by another team."""
    pairs = find_duplicate_candidates(snapshot)
    later, earlier = _get_pair_submissions(snapshot, pairs)
    has_submitters = (later["submitter"] != MISSING_INDEX) & (earlier["submitter"] != MISSING_INDEX)
    # A team whose manuscript was copied may resubmit it.
    own_duplicates = pairs[(pairs["same_team"] == 1) & (pairs["duplicate_score"] > LIKELY_DUPLICATE_SCORE)]
    has_priority = pairs["later"].map(own_duplicates.groupby("later")["earlier"].min()) < pairs["earlier"]
    team_weight = np.select(
        [pairs["same_team"] == 0, pairs["same_team"].isna() & has_submitters], [1, OTHER_SUBMITTER_WEIGHT]
    )
    weight = _compute_title_weights(pairs, COPIED_TITLE_WEIGHTS) * team_weight
    is_legitimate = has_priority | ((later["previous"] == pairs["earlier"]) & (pairs["same_team"] != 0))
    is_legitimate |= later["imported"] & (pairs["same_team"] != 0)
    # A back issue is entered late. If it was published first, the record that was entered first is the copy.
    is_back_issue = later["published"] < earlier["submitted"]
    is_back_issue &= ~(earlier["published"] <= later["published"])
    copy_dates = (
        earlier[["submitted", "published"]]
        .min(axis=1)
        .where(is_back_issue, later[["submitted", "published"]].min(axis=1))
    )
    source_dates = later["published"].where(is_back_issue, earlier[["submitted", "published"]].min(axis=1))
    rows = _describe_matches(pairs).assign(
        submission=pairs["later"].mask(is_back_issue, pairs["earlier"]),
        source=pairs["earlier"].mask(is_back_issue, pairs["later"]),
        surprise=np.where(is_legitimate, 0, HARD_FACT_SURPRISAL * pairs["duplicate_score"] * weight),
        gap=copy_dates - source_dates,
    )
    return attach_related_from_column(rows, "source")


@register_signal(
    name="earlier_version",
    statistic=Statistic.OVERLAP,
    kind=Kind.DUPLICATE,
    required_columns=[f"submissions.previous_id|{TEXT_COLUMNS}"],
    reads_text=True,
    is_always_reported=True,
    superseded_by=["open_twice", "strangers_manuscript"],
    title=("For information: a resubmission or revision", "仅供参考：重投稿或修改稿"),
    sentence=(
        "It appears to be a resubmission or revision of {other}, submitted {gap:.0f} days earlier.",
        "本稿看来是 {other} 的重投稿或修改稿；后者早 {gap:.0f} 天投稿。",
    ),
    variants={
        "is_declared": (
            "The log records it as a resubmission or revision of {other}.",
            "日志记录本稿为 {other} 的重投稿或修改稿。",
        )
    },
    innocent=("This is ordinary, and does not count in the score.", "这很常见，不计入评分。"),
)
def detect_earlier_versions(snapshot: Snapshot) -> pd.DataFrame:
    """Link submissions to their declared or evident previous version, without scoring them."""
    declared = snapshot.all_submissions.query("previous >= 0")
    declared = pd.DataFrame(
        {"submission": declared["submission"], "earlier": declared["previous"], "gap": 0.0}
    )
    evident = _find_concurrent_duplicates(snapshot).query(
        "duplicate_score > @LIKELY_DUPLICATE_SCORE and same_team == 1 and not is_companion and (same_title "
        "or not by_title)"
    )
    evident = evident.sort_values("gap").rename(columns={"later": "submission"})[declared.columns]
    rows = pd.concat([declared.assign(is_declared=True), evident.assign(is_declared=False)])
    rows = rows.drop_duplicates("submission")
    return rows.assign(surprise=CONTEXT_SURPRISAL, related=rows[["earlier"]].to_numpy().tolist())


def _find_cross_team_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Return the similar pairs in one language that share neither a team nor a resubmission group."""
    pairs = find_similar_manuscripts(snapshot).query("same_team != 1 and not translated")
    groups = group_resubmissions(snapshot)
    return pairs[groups[pairs["later"]] != groups[pairs["earlier"]]]


TEMPLATE_MIN_WORDING_SCALE = 0.03  # Floor on the scale of phrase overlap.
TEMPLATE_MIN_WORDING_Z = 4  # The z-score of phrase overlap that links two abstracts.
TEMPLATE_MIN_FAMILY_SIZE = 2  # Linked resubmission groups by other teams.
TEMPLATE_BASE_WEIGHT = 0.3  # The weight of the surprisal is this,
TEMPLATE_WEIGHT_PER_MEMBER = 0.25  # plus this per member of the family,
TEMPLATE_MAX_COUNTED_MEMBERS = 4  # up to this many.
TEMPLATE_CAP = 11
_TEMPLATE_OPENING = (
    "Its abstract shares wording with at least {family:.0f} manuscripts that the log does not tie to its "
    "team, {wording:.0%} of its phrases with {other}",
    "其摘要与至少 {family:.0f} 篇在日志中与本团队无关的稿件措辞相同，与 {other} 有 {wording:.0%} 的短语重合",
)


@register_signal(
    name="one_template",
    statistic=Statistic.OVERLAP,
    kind=Kind.MILL,
    required_columns=["submissions.abstract"],
    reads_text=True,
    title=("Manuscripts from one template", "出自同一模板的稿件"),
    sentence=(
        _TEMPLATE_OPENING[0] + "; the closest match is usually {usual_wording:.0%}.",
        _TEMPLATE_OPENING[1] + "；通常最高只有 {usual_wording:.0%}。",
    ),
    variants={"lacks_baseline": (_TEMPLATE_OPENING[0] + ".", _TEMPLATE_OPENING[1] + "。")},
    innocent=(
        "Structured abstracts, standard methods and formulaic genres such as genome notes repeat their "
        "phrases.",
        "结构式摘要、标准方法和基因组简报等程式化文体本来就会重复用语。",
    ),
)
def detect_templated_abstracts(snapshot: Snapshot) -> pd.DataFrame:
    """Score abstracts by their phrase overlap with those of several other teams."""
    pairs = _find_cross_team_pairs(snapshot).query("not by_title")
    scale = pairs["wording_scale"].clip(lower=TEMPLATE_MIN_WORDING_SCALE)
    pairs = pairs.assign(wording_z=(pairs["wording"] - pairs["usual_wording"]) / scale)
    pairs = pairs[pairs["wording_z"] >= TEMPLATE_MIN_WORDING_Z]
    later = pairs.rename(columns={"later": "submission", "earlier": "other"})
    # The source of a verbatim copy is not part of the family.
    earlier = pairs[pairs["closeness"] < MIN_VERBATIM_CLOSENESS].rename(
        columns={"earlier": "submission", "later": "other"}
    )
    rows = _exclude_imported(snapshot, pd.concat([later, earlier], ignore_index=True))
    rows = rows.assign(other_group=group_resubmissions(snapshot)[rows["other"]])
    family_size = rows.groupby("submission")["other_group"].transform("nunique")
    weight = TEMPLATE_BASE_WEIGHT + TEMPLATE_WEIGHT_PER_MEMBER * family_size.clip(
        upper=TEMPLATE_MAX_COUNTED_MEMBERS
    )
    surprisal = apply_soft_cap(compute_t_surprisal(rows["wording_z"]) * weight, TEMPLATE_CAP)
    rows = rows.assign(
        family=family_size,
        lacks_baseline=rows["usual_closeness"] == 0,
        surprise=surprisal * (family_size >= TEMPLATE_MIN_FAMILY_SIZE),
    )
    findings = attach_related_from_column(rows, "other")
    return attach_evidence(
        findings, family=RowSet(rows, ["submission"], distinct="other_group", id_column="other")
    )


WAVE_RADIUS_DAYS = 120  # Neighbors submitted this close are recent. The sentence quotes it.
WAVE_MIN_RECENT_NEIGHBORS = 3
WAVE_COSINE_RAMP_WIDTH = 0.2  # Full weight when recent neighbors' mean cosine is this far above the median.
WAVE_WEIGHT = 0.7  # Discount on the binomial surprisal.
WAVE_CAP = 5.5


def _find_wave_neighbors(snapshot: Snapshot, texts: TextComparison) -> pd.DataFrame:
    """Return each text's nearest neighbors, except its own team's recent ones.

    The columns are ``text``, ``submission``, ``other`` (a submission), ``cosine`` and ``recent``.
    """
    times = snapshot.all_submissions["submitted"].to_numpy()[texts.submissions]
    neighbors = texts.neighbors.loc[~texts.neighbors["across"], ["text", "other", "cosine"]]
    lag = times[neighbors["text"]] - times[neighbors["other"]]
    is_recent = np.abs(lag) <= WAVE_RADIUS_DAYS
    # Later neighbors reveal the first submissions of a wave, but only those within the radius.
    reversed_pairs = (
        neighbors[is_recent].rename(columns={"text": "other", "other": "text"}).assign(recent=True)
    )
    neighbors = pd.concat([neighbors.assign(recent=is_recent)[lag >= -WAVE_RADIUS_DAYS], reversed_pairs])
    neighbors = drop_duplicate_keys(neighbors, "text", "other")
    # One key sorts by text and then by descending cosine, whose range is less than 4.
    sort_key = neighbors["text"].to_numpy() * 4.0 - neighbors["cosine"].to_numpy()
    neighbors = neighbors.take(np.argsort(sort_key, kind="stable"))
    text = neighbors["text"].to_numpy()
    neighbors = neighbors[np.arange(len(neighbors)) - text.searchsorted(text) < NEIGHBOR_COUNT]
    neighbors = neighbors.assign(
        submission=texts.submissions[neighbors["text"]], other=texts.submissions[neighbors["other"]]
    )
    neighbors = _exclude_imported(snapshot, neighbors).reset_index(drop=True)
    recent = neighbors[neighbors["recent"]]
    return neighbors.drop(recent.index[compare_teams(snapshot, recent["submission"], recent["other"]) == 1])


@register_signal(
    name="wave_of_like_papers",
    statistic=Statistic.OVERLAP,
    kind=Kind.MILL,
    required_columns=[TEXT_COLUMNS],
    reads_text=True,
    title=("A wave of like papers", "短期涌现的一批相似稿件"),
    sentence=(
        "Of the {nearest:.0f} submissions most like it, {recent:.0f} arrived within four months of it, "
        "such as {other}; the log ties none of those to its team.",
        "与其最相似的 {nearest:.0f} 篇稿件中，有 {recent:.0f} 篇在其前后四个月内投来（如 {other}）；"
        "日志未显示它们与本团队有关。",
    ),
    innocent=(
        "A special issue, a new method or an outbreak brings many papers on one topic.",
        "专刊、新方法或突发疫情都会带来大量同主题的稿件。",
    ),
)
def detect_topic_waves(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by how many of their nearest neighbors other teams submitted at a similar time."""
    texts = (
        compare_titles(snapshot) if snapshot.has_columns("submissions.title") else compare_abstracts(snapshot)
    )
    neighbors = _find_wave_neighbors(snapshot, texts)
    recent = neighbors[neighbors["recent"]]
    rows = neighbors.groupby("submission").agg(nearest=("recent", "size"), recent=("recent", "sum"))
    rows["mean_cosine"] = recent.groupby("submission")["cosine"].mean()
    times = snapshot.all_submissions["submitted"].to_numpy()
    window_counts = sum_in_time_window(snapshot.all_submissions, None, "submitted", WAVE_RADIUS_DAYS)[
        rows.index
    ]
    recent_rate = window_counts / np.searchsorted(times, times[rows.index] + WAVE_RADIUS_DAYS, "right")
    median_cosine = neighbors["cosine"][texts.is_baseline[neighbors["text"]]].median()
    surprisal = (
        WAVE_WEIGHT
        * compute_binomial_surprisal(rows["recent"], rows["nearest"], recent_rate)
        * apply_ramp(rows["mean_cosine"], median_cosine, median_cosine + WAVE_COSINE_RAMP_WIDTH)
    )
    rows = rows.assign(
        surprise=apply_soft_cap(surprisal, WAVE_CAP) * (rows["recent"] >= WAVE_MIN_RECENT_NEIGHBORS)
    )
    findings = attach_related_from_column(
        recent[["submission", "other"]].join(rows, on="submission"), "other"
    )
    return attach_evidence(
        findings,
        nearest=RowSet(neighbors, ["submission"], id_column="other"),
        recent=RowSet(recent, ["submission"], id_column="other"),
    )


TORTURED_BASE_SURPRISAL = 1
TORTURED_SURPRISAL_PER_PHRASE = 4
TORTURED_CAP = 12


@register_signal(
    name="tortured_phrases",
    statistic=Statistic.OVERLAP,
    kind=Kind.MILL,
    required_columns=[TEXT_COLUMNS, "a list of tortured phrases"],
    reads_text=True,
    title=("Tortured phrases", "被曲解的术语"),
    sentence=(
        "Its title or abstract holds {count:.0f} of the tortured phrases on your list.",
        "其标题或摘要含有所列清单中的 {count:.0f} 个被曲解的术语。",
    ),
    innocent=(
        "A literal translation can produce one, and a paper about them quotes them.",
        "直译可能产生这类说法；研究这一现象的论文也会引用它们。",
    ),
)
def detect_tortured_phrases(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by the distinct listed phrases in their title and abstract."""
    log = snapshot.log["submissions"]
    texts = (log["title"].fillna("") + "\n" + log["abstract"].fillna("")).str.lower()
    phrases = (r"[\s-]+".join(map(re.escape, phrase.lower().split())) for phrase in snapshot.tortured_phrases)
    pattern = "|".join(rf"\b{phrase}" if phrase.isascii() else phrase for phrase in phrases)
    texts = texts[texts.str.contains(pattern) & ~texts.str.contains("tortured phrase")]
    count = texts.str.findall(pattern).map(lambda matches: len(set(matches))).astype(float)
    surprisal = apply_soft_cap(TORTURED_BASE_SURPRISAL + TORTURED_SURPRISAL_PER_PHRASE * count, TORTURED_CAP)
    return pd.DataFrame({"submission": texts.index, "count": count, "surprise": surprisal})


NEAREST_MIN_CONFIDENCE = 0.5  # A team's own duplicate counts above this confidence of being concurrent.
NEAREST_MIN_CLOSENESS_SCALE = 0.06  # Floor on the scale of closeness.
NEAREST_WEIGHT = 0.8  # Discount on the t surprisal.
NEAREST_DEDUCTION = 1  # Subtracted surprisal, since every submission has a nearest neighbor.
NEAREST_ABSTRACT_CAP = 5
NEAREST_TITLE_CAP = 2  # For pairs matched by title. It rises
NEAREST_TITLE_CAP_GAIN = 2  # by this much
NEAREST_TITLE_CLOSENESS_RANGE = (0.7, 0.9)  # over this range of closeness.


@register_signal(
    name="nearest_manuscript",
    statistic=Statistic.MANUSCRIPT_COSINE,
    kind=Kind.DUPLICATE,
    required_columns=[TEXT_COLUMNS],
    reads_text=True,
    title=("Close to another manuscript", "与另一篇稿件相近"),
    sentence=(
        "Its similarity to the earlier submission {other} is {closeness:.2f}; a submission's nearest is "
        "usually at {usual_closeness:.2f}.",
        "它与较早的稿件 {other} 的相似度为 {closeness:.2f}；通常最相近稿件的相似度为 {usual_closeness:.2f}。",
    ),
    variants={
        "lacks_baseline": (
            "Its similarity to the earlier submission {other} is {closeness:.2f}.",
            "它与较早的稿件 {other} 的相似度为 {closeness:.2f}。",
        )
    },
    superseded_by=["open_twice", "strangers_manuscript"],
    innocent=(
        "Papers on one narrow topic, and a protocol and its results, resemble each other.",
        "同一细分主题的论文，以及研究方案与其结果论文，本来就很相似。",
    ),
)
def detect_close_manuscripts(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by the z-score of their closeness to the nearest earlier manuscript."""
    concurrent = _find_concurrent_duplicates(snapshot).query(
        "confidence > @NEAREST_MIN_CONFIDENCE and not translated"
    )
    pairs = pd.concat([_find_cross_team_pairs(snapshot), concurrent])
    scale = pairs["closeness_scale"].clip(lower=NEAREST_MIN_CLOSENESS_SCALE)
    closeness_z = (pairs["closeness"] - pairs["usual_closeness"]) / scale
    title_cap = NEAREST_TITLE_CAP + NEAREST_TITLE_CAP_GAIN * apply_ramp(
        pairs["closeness"], *NEAREST_TITLE_CLOSENESS_RANGE
    )
    cap = np.where(pairs["by_title"], title_cap, NEAREST_ABSTRACT_CAP)
    surprisal = apply_soft_cap(NEAREST_WEIGHT * compute_t_surprisal(closeness_z) - NEAREST_DEDUCTION, cap)
    rows = pairs.assign(
        submission=pairs["later"], surprise=surprisal, lacks_baseline=pairs["usual_closeness"] == 0
    )
    return attach_related_from_column(_exclude_imported(snapshot, rows), "earlier")
