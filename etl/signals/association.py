"""Guilt by association: later submissions of a paper mill expose its earlier ones.

A link that is innocent by itself, such as an agent or an IP address, becomes evidence when many of the other
submissions that share it have findings that are independent of the link.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from etl.calibration.baselines import select_baseline_rows
from etl.calibration.surprisal import apply_ramp, apply_soft_cap, compute_binomial_surprisal
from etl.grouping import build_composite_key, drop_duplicate_keys, label_connected_components
from etl.relations.review_statistics import get_identified_reviews
from etl.relations.shared_identifiers import index_devices, index_email_domains, index_ip_addresses
from etl.relations.similar_manuscripts import group_resubmissions
from etl.relations.teams import get_team_members
from etl.signals.author.team import classify_submitters
from etl.signals.definition import CAUSES, Dependency, Kind, SignalSelector, Statistic
from etl.signals.editor.decisions import get_handled_submissions, score_unreviewed_speed
from etl.signals.editor.patterns import compute_quick_pattern_weights
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key, sum_in_time_window
from etl.signals.registry import SIGNALS, register_signal
from etl.signals.required_columns import (
    ACCEPTANCE_COLUMNS,
    COMPLETED_REVIEW_COLUMNS,
    CONTRIBUTOR_COLUMNS,
    TEXT_COLUMNS,
)
from etl.snapshot.snapshot import Snapshot

EVIDENCE_THRESHOLDS = (3.8, 5.0, 7.0)  # Each is tried: many weak findings count as much as a few strong ones.
WINDOW_RADIUS_DAYS = 365  # The sentences quote it.
MIN_SUSPECT_COUNT = 2  # Other members of a group with evidence above the threshold,
MIN_SUSPECT_FRACTION = 0.3  # and their fraction of the group.
SUSPECT_RATE_FACTOR = 1.2  # An honest group's rate of suspect members, over that of the whole log.
SUSPECT_RATE_RANGE = (0.05, 0.6)  # Bounds on that rate.
ASSOCIATION_WEIGHT = 0.8  # Discount on the binomial surprisal.
CAP_FRACTION_FACTOR = 1.4  # A signal's cap is scaled by this times the suspect fraction,
CAP_SCALE_RANGE = (0.01, 1)  # within these bounds.

_AUTHOR_STATISTICS = (
    Statistic.ACCESS,
    Statistic.IDENTITY,
    Statistic.EDITS,
    Statistic.TEAM,
    Statistic.OVERLAP,
)
_REVIEW_STATISTICS = (Statistic.SPEED, Statistic.NOMINATION, Statistic.SHARED_ACCESS, Statistic.REPORT_COSINE)
_ASSOCIATION_EXPLANATION = (
    "Honest authors can use the same agency, network or colleague as dishonest ones without knowing it.",
    "诚实的作者可能在不知情的情况下与不端者共用同一代理、网络或合作者。",
)


def _select_inputs_except(*excluded_names: str) -> list[Dependency]:
    """Return dependencies on the author and review signals, except those that restate a group's own link."""
    return [SignalSelector((*_AUTHOR_STATISTICS, *_REVIEW_STATISTICS), excluded_names), "quick_acceptance"]


def _compute_evidence(snapshot: Snapshot, inputs: Sequence[Dependency]) -> pd.DataFrame:
    """Return, per submission and ``Statistic``, the maximum surprisal of the ``inputs``."""
    maxima = {statistic: np.zeros(len(snapshot.all_submissions)) for statistic in Statistic}
    for signal in SIGNALS.resolve_dependencies(inputs):
        findings = signal.compute_findings(snapshot)
        np.maximum.at(maxima[signal.statistic], findings["submission"], findings["surprise"])
    return pd.DataFrame(maxima)


def _score_group_association(
    snapshot: Snapshot,
    members: pd.DataFrame,
    key_column: str,
    maxima: pd.DataFrame,
    cap: float,
    thresholds: Sequence[float] = EVIDENCE_THRESHOLDS,
) -> pd.DataFrame:
    """Score ``members`` by how many with their key, close in time, have evidence above a threshold.

    The evidence is the L2 norm of a row of ``maxima``. Returns findings for every threshold, with ``hits`` of
    ``others`` resubmission groups above it, and the ``cause`` that is most often their strongest.
    """
    evidence = np.linalg.norm(maxima, axis=1)
    cause_codes = {statistic: code for code, statistic in enumerate(CAUSES)}
    causes = np.array([cause_codes.get(name, 0) for name in maxima])[maxima.to_numpy().argmax(axis=1)]
    suspect_keys = members[key_column][evidence[members["submission"]] >= min(thresholds)]
    rows = members[members[key_column].isin(suspect_keys[suspect_keys.duplicated()].unique())]
    rows = rows.assign(resubmission_group=group_resubmissions(snapshot)[rows["submission"]])
    rows = snapshot.join_submission_columns(rows, "submitted")
    rows = drop_duplicate_keys(rows.sort_values("submission", kind="stable"), key_column, "submission")
    rows = rows.assign(key_code=rows[key_column].factorize()[0])
    group_keys = build_composite_key(rows, key_column, "resubmission_group")
    is_counted = ~group_keys.duplicated()
    # The row that is counted for a row's own resubmission group is no "other", if it is in the window at all.
    own = rows[["submission", "submitted"]].groupby(group_keys).transform("first")
    counts_own = (rows["submitted"] - own["submitted"]).abs() <= WINDOW_RADIUS_DAYS
    other_count = (
        sum_in_time_window(rows, "key_code", "submitted", WINDOW_RADIUS_DAYS, is_counted)
        - counts_own.to_numpy()
    )
    is_baseline = select_baseline_rows(snapshot, snapshot.all_submissions["submitted"])
    findings = []
    for threshold in thresholds:
        is_suspect = evidence >= threshold
        is_hit = is_suspect[rows["submission"]] & is_counted
        hit_count = sum_in_time_window(rows, "key_code", "submitted", WINDOW_RADIUS_DAYS, is_hit)
        hit_count = hit_count - (is_suspect[own["submission"]] & counts_own.to_numpy())
        rate = np.clip(SUSPECT_RATE_FACTOR * is_suspect[is_baseline].mean(), *SUSPECT_RATE_RANGE)
        fraction = hit_count / (other_count + 1)
        surprisal = ASSOCIATION_WEIGHT * compute_binomial_surprisal(hit_count, other_count, rate)
        surprisal = apply_soft_cap(surprisal, cap * np.clip(CAP_FRACTION_FACTOR * fraction, *CAP_SCALE_RANGE))
        surprisal = surprisal * (hit_count >= MIN_SUSPECT_COUNT) * (fraction >= MIN_SUSPECT_FRACTION)
        hits_by_cause = causes[rows["submission"]] == np.arange(len(CAUSES))[:, None]
        hits_by_cause &= is_hit.to_numpy()
        cause_counts = [
            sum_in_time_window(rows, "key_code", "submitted", WINDOW_RADIUS_DAYS, mask) - mask
            if mask.any()
            else np.zeros(len(rows))
            for mask in hits_by_cause
        ]
        scored = rows.assign(
            hits=hit_count, others=other_count, cause=np.argmax(cause_counts, axis=0), surprise=surprisal
        )
        others, hits = (
            RowSet(
                rows[mask],
                [key_column],
                radius_days=WINDOW_RADIUS_DAYS,
                distinct="resubmission_group",
                excludes_own=True,
            )
            for mask in (is_counted, is_hit)
        )
        scored = attach_related_by_key(scored, rows[is_hit], key_column)
        findings.append(attach_evidence(scored, others=others, hits=hits))
    return pd.concat(findings, ignore_index=True)


def _build_sentence(english: str, chinese: str) -> tuple[str, str]:
    return (
        f"Of the {{others:.0f}} other manuscripts {english} within a year of this one, {{hits:.0f}} stand "
        "out, such as {other}, most often for {cause}.",
        f"本稿前后一年内，{chinese}的另外 {{others:.0f}} 篇稿件中，有 {{hits:.0f}} 篇异常"
        "（如 {other}），最常见的是{cause}。",
    )


_ACCESS_INPUTS = _select_inputs_except(
    "shared_seat", "shared_device", "shared_address", "coauthors_at_one_seat", "third_party_submitter"
)
ACCESS_CAP = 8


@register_signal(
    name="company_at_the_seat",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=["events.device|events.ip", CONTRIBUTOR_COLUMNS],
    depends_on=_ACCESS_INPUTS,
    title=("Doubtful submissions from the same device or address", "同一设备或地址上的其他可疑稿件"),
    sentence=_build_sentence(
        "sent from a device or address that {person} used", "从 {person} 用过的设备或地址投来"
    ),
    innocent=_ASSOCIATION_EXPLANATION,
)
def detect_association_by_access(snapshot: Snapshot) -> pd.DataFrame:
    evidence = _compute_evidence(snapshot, _ACCESS_INPUTS)
    return pd.concat(
        _score_group_association(
            snapshot, index.select_multiparty_authors(), "identifier", evidence, ACCESS_CAP
        )
        for index in (index_devices(snapshot), index_ip_addresses(snapshot))
    )


_DOMAIN_INPUTS = _select_inputs_except("private_mail_domain", "patterned_emails", "mail_domain_of_an_author")
DOMAIN_CAP = 7


@register_signal(
    name="company_on_the_domain",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=["people.email", CONTRIBUTOR_COLUMNS],
    depends_on=_DOMAIN_INPUTS,
    title=("Doubtful submissions from the same mail domain", "同一邮箱域名下的其他可疑稿件"),
    sentence=_build_sentence(
        "by authors on the private mail domain of {person}", "作者与 {person} 使用同一私有邮箱域名"
    ),
    innocent=_ASSOCIATION_EXPLANATION,
)
def detect_association_by_email_domain(snapshot: Snapshot) -> pd.DataFrame:
    evidence = _compute_evidence(snapshot, _DOMAIN_INPUTS)
    members = index_email_domains(snapshot).select_multiparty_authors().query("has_affiliations")
    return _score_group_association(snapshot, members, "identifier", evidence, DOMAIN_CAP)


SUBMITTER_CAP = 9


@register_signal(
    name="company_of_the_submitter",
    statistic=Statistic.TEAM,
    kind=Kind.MILL,
    required_columns=["authorships.person_id", "submissions.submitter_id"],
    depends_on=_ACCESS_INPUTS,
    title=("Doubtful submissions by the same third party", "同一第三方代投的其他可疑稿件"),
    sentence=_build_sentence("that the third party {person} submitted", "由第三方 {person} 代投"),
    innocent=_ASSOCIATION_EXPLANATION,
)
def detect_association_by_submitter(snapshot: Snapshot) -> pd.DataFrame:
    evidence = _compute_evidence(snapshot, _ACCESS_INPUTS)
    members = classify_submitters(snapshot).query("third_party")
    return _score_group_association(snapshot, members, "person", evidence, SUBMITTER_CAP)


# Evidence about the person, such as their devices, would be the same fact on each of their submissions.
_AUTHOR_INPUTS = [
    SignalSelector(
        (Statistic.EDITS, Statistic.OVERLAP, *_REVIEW_STATISTICS), excluded_kinds=(Kind.DUPLICATE,)
    )
]
AUTHOR_EVIDENCE_THRESHOLDS = (7,)
AUTHOR_CAP = 4


@register_signal(
    name="company_of_an_author",
    statistic=Statistic.TEAM,
    kind=Kind.MILL,
    required_columns=[CONTRIBUTOR_COLUMNS],
    depends_on=_AUTHOR_INPUTS,
    title=("Doubtful submissions by the same author", "同一作者的其他可疑稿件"),
    sentence=_build_sentence("that {person} signed", "{person} 署名"),
    innocent=_ASSOCIATION_EXPLANATION,
)
def detect_association_by_author(snapshot: Snapshot) -> pd.DataFrame:
    members, evidence = get_team_members(snapshot), _compute_evidence(snapshot, _AUTHOR_INPUTS)
    return _score_group_association(
        snapshot, members, "person", evidence, AUTHOR_CAP, AUTHOR_EVIDENCE_THRESHOLDS
    )


_WAVE_SIGNALS = ("wave_of_like_papers", "one_template")  # Their related submissions define the waves.
_WAVE_INPUTS = _select_inputs_except(*_WAVE_SIGNALS, "strangers_manuscript")
WAVE_CAP = 6


@register_signal(
    name="company_in_the_wave",
    statistic=Statistic.VOLUME,
    kind=Kind.MILL,
    required_columns=[TEXT_COLUMNS],
    depends_on=[*_WAVE_SIGNALS, *_WAVE_INPUTS],
    title=("Doubtful submissions in the same wave", "同一批相似稿件中的其他可疑稿件"),
    sentence=_build_sentence("in the same wave of like papers", "同一批相似稿件"),
    innocent=(
        "Mills go after fashionable topics, on which honest teams work too.",
        "论文工厂追逐热门主题，而诚实的团队也在研究这些主题。",
    ),
)
def detect_association_by_wave(snapshot: Snapshot) -> pd.DataFrame:
    findings = pd.concat(SIGNALS[name].compute_findings(snapshot) for name in _WAVE_SIGNALS)
    edges = findings[["submission", "related"]].explode("related").dropna().astype(int)
    edges = edges[edges["related"].isin(edges["submission"])]
    waves = label_connected_components(len(snapshot.all_submissions), edges["submission"], edges["related"])
    members = edges[["submission"]].assign(wave=waves[edges["submission"]])
    return _score_group_association(
        snapshot, members, "wave", _compute_evidence(snapshot, _WAVE_INPUTS), WAVE_CAP
    )


_REVIEWER_INPUTS = [SignalSelector((*_AUTHOR_STATISTICS, Statistic.SHARED_ACCESS, Statistic.REPORT_COSINE))]
REVIEWER_EVIDENCE_THRESHOLDS = (6.5,)
REVIEWER_CAP = 8


@register_signal(
    name="company_of_a_reviewer",
    statistic=Statistic.LOAD,
    kind=Kind.FAKE_REVIEWER,
    required_columns=["reviews.reviewer_id"],
    depends_on=_REVIEWER_INPUTS,
    title=("Doubtful submissions with the same reviewer", "同一审稿人经手的其他可疑稿件"),
    sentence=_build_sentence(
        "that {person} was asked to review and did not decline", "{person} 受邀审稿且未谢绝"
    ),
    innocent=(
        "An editor may send the doubtful submissions to one trusted reviewer.",
        "编辑可能把有疑问的稿件都交给同一位信得过的审稿人。",
    ),
)
def detect_association_by_reviewer(snapshot: Snapshot) -> pd.DataFrame:
    members, evidence = get_identified_reviews(snapshot), _compute_evidence(snapshot, _REVIEWER_INPUTS)
    rows = _score_group_association(
        snapshot, members, "person", evidence, REVIEWER_CAP, REVIEWER_EVIDENCE_THRESHOLDS
    )
    return rows.assign(surprise=rows["surprise"] * rows["recommendation_weight"])


_DECISION_INPUTS = [
    "own_paper",
    "accepted_against_reviews",
    "handled_by_coauthor",
    "reviewer_on_editors_device",
]
_UNREVIEWED_INPUTS = ["accepted_without_review"]
EDITOR_EVIDENCE_THRESHOLDS = (4, 6)
EDITOR_FULL_WEIGHT_EVIDENCE = 4  # A submission with this much evidence of its own gets the full weight.
EDITOR_MIN_WEIGHT = 0.4  # For a submission that has no evidence and was not quick.
EDITOR_CAP = 8


@register_signal(
    name="company_of_the_editor",
    statistic=Statistic.LOAD,
    kind=Kind.EDITOR,
    required_columns=["submissions.editor_id", ACCEPTANCE_COLUMNS, COMPLETED_REVIEW_COLUMNS],
    depends_on=[*_DECISION_INPUTS, *_UNREVIEWED_INPUTS],
    title=("Doubtful decisions by the same editor", "同一编辑的其他可疑决定"),
    sentence=_build_sentence(
        "that editor {person} handled and did not turn down", "编辑 {person} 处理且未退稿"
    ),
    innocent=(
        "The editor may keep reviews outside the system, or look after content that needs none.",
        "该编辑可能在系统之外保存审稿意见，或负责无须审稿的内容。",
    ),
)
def detect_association_by_editor(snapshot: Snapshot) -> pd.DataFrame:
    # An editor who keeps reviews elsewhere has many acceptances without any, but takes the usual time.
    unreviewed = _compute_evidence(snapshot, _UNREVIEWED_INPUTS).mul(score_unreviewed_speed(snapshot), axis=0)
    evidence = (_compute_evidence(snapshot, _DECISION_INPUTS) ** 2 + unreviewed**2) ** 0.5
    members = get_handled_submissions(snapshot).query("person >= 0 and not turned_down")
    rows = _score_group_association(
        snapshot, members, "person", evidence, EDITOR_CAP, EDITOR_EVIDENCE_THRESHOLDS
    )
    evidence_weight = apply_ramp(
        evidence[Statistic.EDITOR].to_numpy()[rows["submission"]], 0, EDITOR_FULL_WEIGHT_EVIDENCE
    )
    weight = np.maximum(compute_quick_pattern_weights(snapshot, rows), evidence_weight)
    return rows.assign(surprise=rows["surprise"] * np.maximum(weight, EDITOR_MIN_WEIGHT))
