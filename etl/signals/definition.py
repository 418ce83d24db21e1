"""The definition of a signal, from which features, reasons, coverage and the reference page derive."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum
from itertools import chain
from string import Formatter
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from etl.signals.evidence import EVIDENCE_COLUMNS
from etl.signals.findings import select_strongest_rows

if TYPE_CHECKING:
    from etl.snapshot.snapshot import Snapshot

Detector = Callable[["Snapshot"], pd.DataFrame]
Text = str | tuple[str, str]  # English, or (English, Chinese).

_PLURAL_AFTER_ONE = re.compile(r"( 1 (?:day|time|first-round report))s\b")


class Role(StrEnum):
    AUTHOR = "author"
    REVIEWER = "reviewer"


class Kind(StrEnum):
    """The type of misconduct that a signal indicates."""

    MILL = "mill"
    DUPLICATE = "duplicate"
    FAKE_REVIEWER = "fake_reviewer"
    COLLUSION = "collusion"
    EDITOR = "editor"


class Statistic(Enum):
    """The sixteen inputs of the networks, in order: seven statistics and a cosine for each role."""

    ACCESS = Role.AUTHOR, "access"
    IDENTITY = Role.AUTHOR, "identity"
    EDITS = Role.AUTHOR, "edits"
    VOLUME = Role.AUTHOR, "volume"
    HANDLING = Role.AUTHOR, "handling"
    TEAM = Role.AUTHOR, "team"
    OVERLAP = Role.AUTHOR, "overlap"
    MANUSCRIPT_COSINE = Role.AUTHOR, "cosine"
    LOAD = Role.REVIEWER, "load"
    SPEED = Role.REVIEWER, "speed"
    LENIENCY = Role.REVIEWER, "leniency"
    NOMINATION = Role.REVIEWER, "nomination"
    SHARED_ACCESS = Role.REVIEWER, "access"
    TIES = Role.REVIEWER, "ties"
    EDITOR = Role.REVIEWER, "editor"
    REPORT_COSINE = Role.REVIEWER, "cosine"

    def __init__(self, role: Role, column: str) -> None:
        self.role = role
        self.column = column


class LocalizedText(NamedTuple):
    """A text in English and in Chinese."""

    en: str
    zh: str

    def get_text(self, language: str) -> str:
        return self.zh if language == "zh" else self.en


# The words for the placeholder {cause}, by its stored value. Append only. Zero is a finding without one.
CAUSES: dict[Statistic | None, LocalizedText] = {
    None: LocalizedText("other reasons", "其他原因"),
    Statistic.ACCESS: LocalizedText("their authors' devices or addresses", "作者使用的设备或地址"),
    Statistic.IDENTITY: LocalizedText("their authors' accounts or emails", "作者的账号或邮箱"),
    Statistic.EDITS: LocalizedText("late changes to bylines or records", "署名或稿件信息的事后变更"),
    Statistic.HANDLING: LocalizedText("very quick acceptance", "录用过快"),
    Statistic.TEAM: LocalizedText("who wrote or submitted them", "作者构成或投稿人"),
    Statistic.OVERLAP: LocalizedText("their text", "稿件文本"),
    Statistic.SPEED: LocalizedText("very quick reviewers", "审稿过快"),
    Statistic.NOMINATION: LocalizedText("how their reviewers came to them", "审稿人的来源"),
    Statistic.SHARED_ACCESS: LocalizedText("their reviewers' devices or accounts", "审稿人的设备或账号"),
    Statistic.REPORT_COSINE: LocalizedText("the text of their reports", "审稿意见的文本"),
    Statistic.EDITOR: LocalizedText("irregular editorial handling", "编辑处理不合常规"),
}


@dataclass(frozen=True)
class SignalSelector:
    """A dependency on all signals, built-in or custom, that feed one of ``statistics``.

    Signals that have dependencies themselves are never selected, so selectors cannot form a cycle.
    """

    statistics: tuple[Statistic, ...]
    excluded_names: tuple[str, ...] = ()
    excluded_kinds: tuple[Kind, ...] = ()

    def match_signal(self, signal: "Signal") -> bool:
        is_excluded = signal.name in self.excluded_names or signal.kind in self.excluded_kinds
        return signal.statistic in self.statistics and not is_excluded and not signal.depends_on


Dependency = str | SignalSelector  # A string is a signal's name.


@dataclass(frozen=True)
class Signal:
    """One type of evidence: how it is detected, and how it is explained to an editor.

    ``detector`` returns a row per observation, with ``submission``, ``surprise`` (its surprisal) and a column
    per placeholder of ``sentence``; and optionally ``person``, ``other_person`` and ``related`` (a list of
    submissions). ``name`` and the placeholders are stored with findings, so renaming them needs a migration.
    """

    name: str  # Also hashed into verdicts: a new name reopens closed cases.
    statistic: Statistic  # The network input that it feeds.
    kind: Kind  # Reported when this signal is the main evidence.
    required_columns: tuple[str, ...]  # Such as "events.ip"; "a|b" means either.
    title: LocalizedText
    sentence: LocalizedText  # May also use {person}, {other_person} and {other}, the first of ``related``.
    innocent: LocalizedText  # The innocent explanations of a finding.
    detector: Detector
    depends_on: tuple[Dependency, ...]  # The signals whose findings ``detector`` reads.
    reads_text: bool  # Whether ``detector`` analyzes titles, abstracts or reports.
    is_custom: bool  # Whether a user declared it.
    # Boolean column of the findings -> the sentence used where it is true. The first true one applies.
    variants: Mapping[str, LocalizedText]
    is_always_reported: bool  # Whether its findings are facts that an editor sees however weak they are.
    superseded_by: tuple[
        str, ...
    ]  # Signals whose finding on a submission makes this one's redundant to show.

    @property
    def role(self) -> Role:
        return self.statistic.role

    @property
    def tables(self) -> tuple[str, ...]:
        """The tables whose rows are this signal's evidence."""
        columns = (column for requirement in self.required_columns for column in requirement.split("|"))
        return tuple(dict.fromkeys(column.partition(".")[0] for column in columns if "." in column))

    @property
    def template_fields(self) -> list[str]:
        """The numeric placeholders of ``sentence`` and ``variants``, and the keys of ``variants``."""
        texts = chain(self.sentence, *self.variants.values())
        fields = {field for text in texts for _, field, _, _ in Formatter().parse(text) if field}
        return sorted(fields.union(self.variants) - {"person", "other_person", "other"})

    def compute_findings(self, snapshot: "Snapshot") -> pd.DataFrame:
        """Return the strongest finding per submission and person, or none if a required column is missing.

        The columns are ``submission``, ``person``, ``other_person`` (-1 for none), ``surprise``, ``related``
        and the ``template_fields``, then the ``EVIDENCE_COLUMNS``. The result is cached in ``snapshot``.
        """
        if self.detector not in snapshot.cache:
            is_available = not self.get_missing_columns(snapshot.populated_columns)
            rows = self.detector(snapshot) if is_available else pd.DataFrame()
            self.cache_findings(snapshot, self.shape_findings(rows))
        return snapshot.cache[self.detector]

    def shape_findings(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a detector's ``rows`` in the form of ``compute_findings``."""
        columns = ["submission", "person", "other_person", "surprise", "related", *self.template_fields]
        rows = select_strongest_rows(rows.reindex(columns=columns + EVIDENCE_COLUMNS)).fillna(
            {"person": -1, "other_person": -1}
        )
        rows = rows.astype({"submission": int, "person": int, "other_person": int, "surprise": float})
        return rows.reset_index(drop=True)

    def cache_findings(self, snapshot: "Snapshot", findings: pd.DataFrame) -> None:
        """Make ``compute_findings`` return ``findings`` for ``snapshot``."""
        snapshot.cache[self.detector] = findings

    def get_missing_columns(self, populated_columns: set[str]) -> list[str]:
        """Return the entries of ``required_columns`` that ``populated_columns`` does not satisfy."""
        return [entry for entry in self.required_columns if populated_columns.isdisjoint(entry.split("|"))]

    def format_reason(
        self,
        template_values: Mapping[str, float],
        *,
        person: str | None,
        other_person: str | None,
        other: str | None,
        language: str = "en",
    ) -> str:
        """Return the sentence for one finding. The caller chooses how people and submissions are named."""
        unnamed = LocalizedText("(unnamed)", "（未具名）").get_text(language)
        values: dict[str, float | str] = dict(template_values)
        if not self.is_custom:
            values["cause"] = list(CAUSES.values())[int(template_values.get("cause", 0))].get_text(language)
        variants = (text for column, text in self.variants.items() if template_values.get(column))
        template = next(variants, self.sentence).get_text(language)
        sentence = template.format(
            **values, person=person or unnamed, other_person=other_person or unnamed, other=other
        )
        return _PLURAL_AFTER_ONE.sub(r"\1", sentence)
