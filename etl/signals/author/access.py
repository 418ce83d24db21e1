"""Devices and IP addresses that unrelated authors share."""

import numpy as np
import pandas as pd

from etl.calibration.baselines import select_baseline_rows
from etl.calibration.surprisal import apply_soft_cap, estimate_honest_rate
from etl.relations.shared_identifiers import (
    SharedIdentifierIndex,
    estimate_private_pair_probability,
    has_identifying_device,
    index_device_ip_pairs,
    index_devices,
    index_ip_addresses,
)
from etl.relations.teams import is_author
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.signals.required_columns import CONTRIBUTOR_COLUMNS
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

MAX_COINCIDENTAL_PARTIES = 3  # Identifiers with up to this many parties give the rate of chance sharing.
MAX_PRIVATE_LOG_ODDS = 8  # Cap on the contribution of an identifier's ``private_log_odds``.
_USERS_ENDING = (
    "{authors:.0f} authors or submitters in all, from {parties:.0f} or more unrelated groups, behind "
    "{works:.0f} manuscripts.",
    "共 {authors:.0f} 位作者或投稿人，来自至少 {parties:.0f} 个互不相关的团队，涉及 {works:.0f} 篇稿件。",
)


def _compute_sharing_surprisal(snapshot: Snapshot, index: SharedIdentifierIndex, prior_rate: float) -> float:
    """Return the surprisal of two parties on one identifier. It is low where that is a common coincidence."""
    coincidences = index.select_multiparty_authors().query("party_count <= @MAX_COINCIDENTAL_PARTIES")
    baseline = snapshot.submissions["submission"][
        select_baseline_rows(snapshot, snapshot.submissions["submitted"])
    ]
    observed_rate = baseline.isin(coincidences["submission"]).sum() / (len(baseline) + 1)
    return float(-np.log(estimate_honest_rate(observed_rate, prior_rate)))


def build_identifier_findings(
    index: SharedIdentifierIndex, rows: pd.DataFrame, surprisal: np.ndarray
) -> pd.DataFrame:
    """Return findings for ``rows`` of ``select_multiparty_authors``, with the counts that sentences quote."""
    findings = rows.assign(
        surprise=surprisal,
        authors=rows["author_count"],
        parties=rows["party_count"],
        places=rows["institution_count"],
        works=rows["resubmission_group_count"],
    )
    users = index.authors[index.authors["identifier"].isin(rows["identifier"].unique())]
    users = users.assign(resubmission_group=index.resubmission_groups[users["submission"]])
    findings = attach_related_by_key(findings, index.authors, "identifier")
    return attach_evidence(
        findings,
        authors=RowSet(users, ["identifier"], "people"),
        works=RowSet(users, ["identifier"], distinct="resubmission_group"),
    )


DEVICE_IP_PRIOR_RATE = 0.006  # Of honest submissions that share a device and IP address with another party.
DEVICE_IP_PARTY_WEIGHT = 3.2  # Surprisal per unit of log(other parties).
DEVICE_IP_CAPS = (12, 8)  # With and without affiliations to tell the parties apart.


@register_signal(
    name="shared_seat",
    statistic=Statistic.ACCESS,
    kind=Kind.MILL,
    required_columns=["events.device", "events.ip", CONTRIBUTOR_COLUMNS],
    title=(
        "One address and one device or browser for unrelated authors",
        "无关作者使用同一地址及同一设备或浏览器",
    ),
    sentence=(
        "{person} used the same device at the same address as other accounts: " + _USERS_ENDING[0],
        "{person} 与其他账号在同一地址使用同一设备：" + _USERS_ENDING[1],
    ),
    variants={
        "is_browser": (
            "{person} used the same address as other accounts, with the same type of browser: "
            + _USERS_ENDING[0],
            "{person} 与其他账号使用同一地址，浏览器类型也相同：" + _USERS_ENDING[1],
        )
    },
    innocent=(
        "An editing agency or journal staff may sign in for authors; a library computer serves many.",
        "润色机构或编辑部可能代作者登录；图书馆的电脑也有多人使用。",
    ),
)
def detect_shared_device_ip_pairs(snapshot: Snapshot) -> pd.DataFrame:
    """Score authors by how many unrelated parties used their device at the same IP address."""
    index = index_device_ip_pairs(snapshot)
    rows = index.select_multiparty_authors()
    surprisal = _compute_sharing_surprisal(
        snapshot, index, DEVICE_IP_PRIOR_RATE
    ) + DEVICE_IP_PARTY_WEIGHT * np.log(rows["party_count"] - 1)
    private_probability = estimate_private_pair_probability(snapshot, rows["identifier"])
    private_probability = private_probability * index.estimate_private_probability(rows["identifier"])
    surprisal = apply_soft_cap(surprisal, np.where(rows["has_affiliations"], *DEVICE_IP_CAPS))
    rows = rows.assign(is_browser=~has_identifying_device(snapshot, rows["identifier"]))
    return build_identifier_findings(index, rows, surprisal * private_probability)


DEVICE_PRIOR_RATE = 0.015  # Of honest submissions that share a device with another party.
DEVICE_PRIVACY_WEIGHT = 0.6  # Surprisal per unit of ``private_log_odds``.
DEVICE_PARTY_WEIGHT = 1.5  # Surprisal per unit of log(other parties).
DEVICE_CAPS = (10, 7)  # With and without affiliations to tell the parties apart.


@register_signal(
    name="shared_device",
    statistic=Statistic.ACCESS,
    kind=Kind.MILL,
    required_columns=["events.device", CONTRIBUTOR_COLUMNS],
    title=("One device for unrelated authors", "无关作者使用同一设备"),
    sentence=(
        "{person} used the same device as other accounts: " + _USERS_ENDING[0],
        "{person} 与其他账号使用同一设备：" + _USERS_ENDING[1],
    ),
    innocent=(
        "Identically configured computers can have one fingerprint; an agency may sign in for authors.",
        "配置相同的电脑可能有相同的设备指纹；代理机构也可能代作者登录。",
    ),
)
def detect_shared_devices(snapshot: Snapshot) -> pd.DataFrame:
    """Score authors by how many unrelated parties used their device, and how private it appears."""
    index = index_devices(snapshot)
    rows = index.select_multiparty_authors()
    surprisal = (
        _compute_sharing_surprisal(snapshot, index, DEVICE_PRIOR_RATE)
        + DEVICE_PRIVACY_WEIGHT * rows["private_log_odds"].clip(0, MAX_PRIVATE_LOG_ODDS)
        + DEVICE_PARTY_WEIGHT * np.log(rows["party_count"] - 1)
    )
    surprisal = apply_soft_cap(surprisal, np.where(rows["has_affiliations"], *DEVICE_CAPS))
    return build_identifier_findings(
        index, rows, surprisal * index.estimate_private_probability(rows["identifier"])
    )


IP_PRIOR_RATE = 0.03  # Of honest submissions that share an IP address with another party.
IP_SHARING_WEIGHT = 0.5  # Discount on the surprisal of that sharing.
IP_PRIVACY_WEIGHT = 0.5  # Surprisal per unit of ``private_log_odds``.
IP_CAPS = (6.5, 4)  # With and without affiliations to tell the parties apart.


@register_signal(
    name="shared_address",
    statistic=Statistic.ACCESS,
    kind=Kind.MILL,
    required_columns=["events.ip", CONTRIBUTOR_COLUMNS],
    title=("One address for unrelated authors", "无关作者使用同一网络地址"),
    sentence=(
        "{person} used the same address as other accounts: " + _USERS_ENDING[0],
        "{person} 与其他账号使用同一网络地址：" + _USERS_ENDING[1],
    ),
    innocent=(
        "A campus, a mobile carrier, a VPN or the journal's own proxy puts many people behind one address.",
        "校园网、移动运营商、VPN 或期刊自己的代理服务器都会让许多人共用一个地址。",
    ),
)
def detect_shared_ip_addresses(snapshot: Snapshot) -> pd.DataFrame:
    """Score authors by how many unrelated parties used their IP address, and how private it appears."""
    index = index_ip_addresses(snapshot)
    rows = index.select_multiparty_authors()
    surprisal = (
        IP_SHARING_WEIGHT * _compute_sharing_surprisal(snapshot, index, IP_PRIOR_RATE)
        + IP_PRIVACY_WEIGHT * rows["private_log_odds"].clip(0, MAX_PRIVATE_LOG_ODDS)
        + np.log(rows["party_count"] - 1)
    )
    surprisal = apply_soft_cap(surprisal, np.where(rows["has_affiliations"], *IP_CAPS))
    return build_identifier_findings(
        index, rows, surprisal * index.estimate_private_probability(rows["identifier"])
    )


COAUTHOR_PRIOR_RATE = 0.02  # Of honest submissions whose authors at different institutions share a computer.
COAUTHOR_INSTITUTION_WEIGHT = 1.5  # Surprisal per unit of log(other institutions).
COAUTHOR_SINGLE_IDENTIFIER_WEIGHT = 0.7  # Discount where the log has only devices or only IP addresses.
COAUTHOR_CAP = 6


@register_signal(
    name="coauthors_at_one_seat",
    statistic=Statistic.ACCESS,
    kind=Kind.MILL,
    required_columns=["events.device|events.ip", "authorships.person_id", "people.affiliation"],
    title=("Distant co-authors on one device or address", "不同单位的合著者使用同一设备或地址"),
    sentence=(
        "Co-authors from {places:.0f} institutions, {person} among them, used one device or address.",
        "来自 {places:.0f} 个单位的合著者（包括 {person}）使用了同一设备或地址。",
    ),
    innocent=(
        "The corresponding author may confirm for the others, or they may have been visiting.",
        "通信作者可能代其他作者确认，合著者也可能正在访问该单位。",
    ),
)
def detect_coauthors_sharing_computer(snapshot: Snapshot) -> pd.DataFrame:
    """Score submissions by how many institutions their authors on one device or IP address name."""
    has_pairs = snapshot.has_columns("events.device", "events.ip")
    if has_pairs:
        index = index_device_ip_pairs(snapshot)
    else:
        index = (
            index_devices(snapshot) if snapshot.has_columns("events.device") else index_ip_addresses(snapshot)
        )
    rows = index.authors[index.authors["institution"] != MISSING_INDEX]
    rows = rows[is_author(snapshot, rows["submission"], rows["person"])]
    rows = rows.assign(places=rows.groupby(["identifier", "submission"])["institution"].transform("nunique"))
    rows = rows[rows["places"] > 1]
    if has_pairs:
        weight = estimate_private_pair_probability(snapshot, rows["identifier"])
    else:
        weight = COAUTHOR_SINGLE_IDENTIFIER_WEIGHT * index.estimate_private_probability(rows["identifier"])
    observed_rate = rows["submission"].nunique() / len(snapshot.all_submissions)
    surprisal = -np.log(estimate_honest_rate(observed_rate, COAUTHOR_PRIOR_RATE))
    surprisal = apply_soft_cap(
        surprisal + COAUTHOR_INSTITUTION_WEIGHT * np.log(rows["places"] - 1), COAUTHOR_CAP
    )
    findings = rows.assign(surprise=surprisal * weight).drop_duplicates(["identifier", "submission"])
    return attach_evidence(findings, authors=RowSet(rows, ["identifier", "submission"], "people"))
