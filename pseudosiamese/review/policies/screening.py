"""Score a snapshot under the rules, and flag the matches of the watch list."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Connection, Engine

from db.bulk.frames import ARROW_TEXT
from db.clock import get_utc_now
from db.engine import begin_read
from db.ids import strip_system_prefix
from db.repositories.accounts import read_account
from db.repositories.case_history import WATCH_KIND
from db.repositories.cases import PersonFinding, read_case_people, read_memberships
from db.repositories.editorial_log import is_in
from db.repositories.rules import StoredRule, read_rules
from db.repositories.watch_list import StoredWatchEntry, read_entries, read_first_runs
from etl.calibration.surprisal import HARD_FACT_SURPRISAL
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.review.auth.conflicts_of_interest import ConflictCache
from pseudosiamese.scoring.pipeline import ScoringResult
from pseudosiamese.scoring.watch_matching import find_watch_matches
from pseudosiamese.scoring.watch_sentences import POSSIBLE_WATCH_MATCH, WATCH_MATCH, format_match

# Scores the snapshot, given by signal name the mask of the submissions whose findings are hidden.
Scorer = Callable[[Mapping[str, np.ndarray]], ScoringResult]
# Stored in ``findings.surprise``, where it only puts a match first and makes a new one reach the digest.
MATCH_SORT_WEIGHT = HARD_FACT_SURPRISAL + 1


@dataclass(frozen=True)
class PolicyResult:
    """``result`` has the model's scores and findings. Its ``flagged`` includes the watch-list matches."""

    result: ScoringResult
    hidden_flags: dict[str, int | None]  # As in ``db.tables.policies.hidden_flags``.
    match_findings: pd.DataFrame  # In the form of ``result.findings``.
    match_sentences: pd.Series  # In English, by stored submission id.

    @property
    def stored_result(self) -> ScoringResult:
        """``result`` with the matches among its findings, as it is published."""
        if self.match_findings.empty:
            return self.result
        findings = pd.concat([self.match_findings, self.result.findings]).sort_index(kind="stable")
        return replace(self.result, findings=findings)

    def select_submissions(self, submission_ids: pd.Series) -> "PolicyResult":
        """Return the scores, findings and hidden flags of these stored ids only."""
        scores, findings, matches = (
            rows[is_in(rows["submission_id"], submission_ids)]
            for rows in (self.result.scores, self.result.findings, self.match_findings)
        )
        hidden_flags = {key: self.hidden_flags[key] for key in self.hidden_flags.keys() & set(submission_ids)}
        result = replace(self.result, scores=scores, findings=findings)
        return replace(self, result=result, hidden_flags=hidden_flags, match_findings=matches)


def apply_policies(
    engine: Engine, snapshot: Snapshot, scorer: Scorer, day: date | None = None
) -> PolicyResult:
    """Score with the rules and the watch list that applied at the end of ``day``, by default today."""
    day = day or get_utc_now().date()
    with begin_read(engine) as connection:
        rules = [rule for rule in read_rules(connection) if rule.is_active(day)]
        rule_masks = build_rule_masks(connection, snapshot, rules)

    is_hidden = scorer({}).scores["flagged"].to_numpy(copy=True) if rules else False
    result = scorer(combine_rule_masks(rules, rule_masks))
    findings, sentences = result.findings[:0], pd.Series(dtype="str")
    if watched := _match_watch_list(engine, snapshot, day):
        matches, entries = watched
        result = replace(result, scores=_flag_matches(result.scores, matches[~matches["is_possible"]]))
        findings, sentences = _describe_matches(snapshot, matches, entries)
    hidden_flags = {
        snapshot.submission_ids[index]: next(
            (rule.rule_id for rule, mask in zip(rules, rule_masks, strict=True) if mask[index]), None
        )
        for index in np.flatnonzero(is_hidden & ~result.scores["flagged"].to_numpy())
    }
    return PolicyResult(result, hidden_flags, findings, sentences)


def find_match_findings(engine: Engine, snapshot: Snapshot) -> pd.DataFrame:
    """Return today's ``PolicyResult.match_findings``, without scoring."""
    watched = _match_watch_list(engine, snapshot, get_utc_now().date())
    return _describe_matches(snapshot, *watched)[0] if watched else pd.DataFrame()


def _match_watch_list(
    engine: Engine, snapshot: Snapshot, day: date
) -> tuple[pd.DataFrame, dict[int, StoredWatchEntry]] | None:
    """Return the result of ``find_watch_matches`` and the active entries by id, or None if there are none."""
    with begin_read(engine) as connection:
        entries = {entry.entry_id: entry for entry in read_entries(connection) if entry.is_active(day)}
        if not entries:
            return None
        entries, first_runs = _cover_case_members(connection, entries), read_first_runs(connection)
        innocent_findings = PersonFinding.AFFECTED, PersonFinding.CLEARED
        innocent_ids = [
            row.person_id for row in read_case_people(connection) if row.finding in innocent_findings
        ]
    return find_watch_matches(snapshot, list(entries.values()), first_runs, innocent_ids), entries


def build_rule_masks(
    connection: Connection, snapshot: Snapshot, rules: Sequence[StoredRule]
) -> list[np.ndarray]:
    """Return, per rule, a mask of the submissions that it covers. Those of its owner are never covered."""
    masks, conflict_cache = [], ConflictCache()
    for rule in rules:
        mask = rule.match_submissions(snapshot.tables_without_text["submissions"])
        if rule.owner:
            account = read_account(connection, rule.owner)
            conflicts = conflict_cache.get_conflicts(
                connection, account.known_as if account else (rule.owner,)
            )
            mask &= ~snapshot.submission_ids.isin(
                conflicts.involved_submission_ids | conflicts.edited_submission_ids
            )
        masks.append(mask.to_numpy())
    return masks


def combine_rule_masks(rules: Sequence[StoredRule], masks: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Return, by signal name, the union of the masks of the rules that name it."""
    by_signal: dict[str, np.ndarray] = {}
    for rule, mask in zip(rules, masks, strict=True):
        for name in rule.signals:
            by_signal[name] = by_signal.get(name, mask) | mask
    return by_signal


def _cover_case_members(
    connection: Connection, entries: Mapping[int, StoredWatchEntry]
) -> dict[int, StoredWatchEntry]:
    """Add to ``covered_ids`` what an entry's case held at the time: a case is no evidence for itself."""
    case_numbers = {entry.case_number for entry in entries.values() if entry.case_number}
    members: dict[int | None, list[tuple[str, datetime]]] = defaultdict(list)
    for submission_id, membership in read_memberships(connection, case_numbers).items():
        members[membership.case_number].append((submission_id, membership.joined_at or datetime.min))
    extended = {}
    for entry_id, entry in entries.items():
        member_ids = [key for key, joined_at in members[entry.case_number] if joined_at <= entry.added_at]
        extended[entry_id] = replace(entry, covered_ids=[*entry.covered_ids, *member_ids])
    return extended


def _flag_matches(scores: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Flag the matched submissions that the model did not. Those of one entry form a group."""
    rows = matches[~scores["flagged"].to_numpy()[matches["submission"]]].drop_duplicates("submission")
    indices, scores = rows["submission"].to_numpy(), scores.copy()
    first_indices = rows.groupby("entry_id")["submission"].transform("min").to_numpy()
    scores.loc[indices, "flagged"] = True
    scores.loc[indices, "kind"] = WATCH_KIND
    scores.loc[indices, "case_id"] = scores["submission_id"].array.take(first_indices)
    return scores


def _describe_matches(
    snapshot: Snapshot, matches: pd.DataFrame, entries: Mapping[int, StoredWatchEntry]
) -> tuple[pd.DataFrame, pd.Series]:
    """Return ``PolicyResult.match_findings`` and ``match_sentences``."""
    person_ids = pd.Series(snapshot.account_ids.array.take(matches["account"].to_numpy(), allow_fill=True))
    matched_entries = [entries[entry_id] for entry_id in matches["entry_id"]]
    watched_ids = pd.Series([entry.person_id for entry in matched_entries], dtype="str")
    figures = matches[["entry_id", "role"]].to_dict("records")
    findings = pd.DataFrame(
        {
            "submission_id": snapshot.submission_ids.array.take(matches["submission"].to_numpy()),
            "signal": pd.array(np.where(matches["is_possible"], POSSIBLE_WATCH_MATCH, WATCH_MATCH), "str"),
            "surprise": np.where(matches["is_possible"], 0.0, MATCH_SORT_WEIGHT),
            "person_id": person_ids,
            # Naming the watched person hides the case from them, and lets erasure find the row.
            "other_person_id": watched_ids.where(watched_ids != person_ids),
            "related": pd.arrays.ArrowExtensionArray(pa.array([[]] * len(matches), pa.list_(ARROW_TEXT))),
            "figures": pd.array(list(map(json.dumps, figures)), "str"),
        }
    )
    labels = map(strip_system_prefix, person_ids.fillna(""))
    sentences = pd.Series(
        list(map(format_match, findings["signal"], figures, labels, matched_entries)), dtype="str"
    )
    by_submission = sentences.groupby(findings["submission_id"]).agg(" ".join).astype("str")
    return findings.set_axis(matches["submission"].to_numpy()), by_submission
