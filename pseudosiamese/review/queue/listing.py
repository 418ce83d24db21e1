"""The queue: the cases that one account may see, filtered, ordered by priority and paginated."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from db.clock import get_utc_now
from db.ids import strip_system_prefix
from db.repositories.case_history import Status
from pseudosiamese.review.cases.actions import read_assignable_editors
from pseudosiamese.review.cases.reasons import Person, Submission, build_reasons, read_person_names
from pseudosiamese.review.cases.updates import describe_updates
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.hidden_flags import count_hidden_flags
from pseudosiamese.review.i18n import N_, get_signal_title
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import STATUSES, convert_rows_to_dicts
from pseudosiamese.review.stages import GROUP_START_URGENCIES, Stage, StageGroup, get_stage_group

PAGE_SIZE = 20  # Cases.
MAX_NOTICES_PER_CASE = 4
MAX_FILTER_CHOICES = 200  # Editors, and sections: those with the most submissions in the queue.
UNASSIGNED = "nobody"
EXPORT_COLUMNS = (
    *("case", "submission_id", "journal", "title", "submitted_at", "decision", "score", "flagged", "kind"),
    *("status", "new_evidence", "assignee", "follow_up", "reasons", "related"),
    *("case_number", "what_is_new", "section", "editor", "stage", "time_zone"),
)


@dataclass(frozen=True)
class QueueFilters:
    """A case matches if one of its submissions meets every condition. See ``_order_cases`` for ``group``."""

    status: Status | Literal["all"] = Status.OPEN
    journal: str | None = None
    kind: str | None = None
    assignee: str | None = None  # An email, or UNASSIGNED.
    since: date | None = None
    until: date | None = None
    only: Literal["new", "due"] | None = None
    stage: Stage | None = None
    editor: str | None = None  # The handling editor's id or name.
    section: str | None = None
    group: StageGroup | None = None


@dataclass(frozen=True)
class MemberNotice:
    """A submission of a case that is new, has returned, is assigned or has a follow-up date."""

    submission: Submission
    new: bool
    returned: bool
    due: bool
    assignee: str | None
    follow_up: date | None
    updates: list[str]  # What is new since a verdict, as sentences.


@dataclass(frozen=True)
class QueueItem:
    """A case, represented by its lead: its most urgent submission."""

    case_number: int
    lead: Submission
    group: StageGroup
    stage: Stage  # Of the lead.
    focus: Submission  # The one to open: the most pressing of those that match the filters.
    notices: list[MemberNotice]  # Most pressing first.
    notice_count: int  # Before truncation.
    submission_count: int
    score: float | None
    kind: str | None
    status: Status
    assignee: str | None  # Of the most pressing submission that has one.
    follow_up: date | None  # The earliest.
    new: bool  # Flagged, or has new evidence, since the account last opened the queue.
    returned: bool  # The rows behind a verdict have changed.
    reason: str
    signal_titles: list[str]


@dataclass(frozen=True)
class QueuePage:
    cases: list[QueueItem]
    case_count: int  # On all pages.
    page: int
    page_count: int
    status_counts: dict[str, int]  # Under all filters but `status`.
    group_counts: dict[str, int]  # Under all filters but `group`.
    new_count: int  # Unfiltered.
    due_count: int  # Unfiltered.
    hidden_flag_count: int  # Unfiltered. The flags that rules hide.


def read_queue_page(context: RequestContext, filters: QueueFilters, page: int = 1) -> QueuePage:
    """Return one page of cases, by status, urgency and score. ``page`` is clamped to the valid range."""
    rows, case_numbers = context.rows, context.rows["case"].to_numpy()
    is_match, is_new, is_due = _match_filters(context, filters), _is_new(context), _is_due(rows)
    cases = _order_cases(rows, is_match, filters)
    selected = np.flatnonzero(cases.has_status & cases.has_group)
    page_count = max(1, math.ceil(len(selected) / PAGE_SIZE))
    page = min(max(page, 1), page_count)
    on_page = selected[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    lead_indices = cases.lead_indices[on_page]
    is_member = np.isin(case_numbers, case_numbers[lead_indices])
    members = rows[is_member].assign(
        is_match=is_match[is_member], new=is_new[is_member], due=is_due[is_member]
    )
    return QueuePage(
        cases=_build_items(context, members, pd.Series(cases.urgencies[on_page], rows.index[lead_indices])),
        case_count=len(selected),
        page=page,
        page_count=page_count,
        status_counts=_count_codes(cases.statuses[cases.has_group], STATUSES),
        group_counts=_count_codes(cases.groups[cases.has_status], list(StageGroup)),
        new_count=len(pd.unique(case_numbers[is_new])),
        due_count=len(pd.unique(case_numbers[is_due])),
        hidden_flag_count=count_hidden_flags(context),
    )


def read_filter_choices(context: RequestContext) -> tuple[list[Person], list[str]]:
    """Return the handling editors and the sections that the queue page offers, each sorted by name."""
    editor_ids, sections = (
        context.rows[column].value_counts().index[:MAX_FILTER_CHOICES].tolist()
        for column in ("editor_id", "section")
    )
    editors = read_person_names(context, editor_ids).values()
    return sorted(editors, key=lambda editor: editor.name), sorted(sections)


def build_queue_export(context: RequestContext, filters: QueueFilters) -> pd.DataFrame:
    """Return ``EXPORT_COLUMNS`` for every submission of the cases that match ``filters``."""
    cases = _order_cases(context.rows, _match_filters(context, filters), filters)
    leads = context.rows["case"].iloc[cases.lead_indices[cases.has_status & cases.has_group]]
    return build_case_export(context, leads, context.rows.index)


def build_case_export(context: RequestContext, cases: pd.Series, submission_ids: pd.Index) -> pd.DataFrame:
    """Return ``EXPORT_COLUMNS``, indexed by stored id, for those of ``submission_ids`` that are in ``cases``.

    ``cases`` holds values of the cache's ``case`` column in output order, indexed by their lead's id.
    """
    lead_ids = dict(zip(cases, cases.index, strict=True))
    rows = context.rows[context.rows["case"].isin(cases)]
    updates, rows = describe_updates(context, rows), rows[rows.index.isin(submission_ids)]
    submissions = context.read_visible_submissions(rows.index)
    rows = rows[rows.index.isin(list(submissions))]
    rows = rows.iloc[np.argsort(pd.Index(list(lead_ids)).get_indexer(rows["case"]), kind="stable")]
    stored_ids = list(rows.index)
    reasons = build_reasons(context, context.read_findings(stored_ids))
    editors = read_person_names(context, (row.editor_id for row in submissions.values()))
    table = rows.assign(
        case_number=rows["case"],
        editor=[
            editors[row.editor_id].name if row.editor_id else None
            for row in map(submissions.__getitem__, stored_ids)
        ],
        time_zone=[submissions[key].time_zone or "UTC" for key in stored_ids],
        what_is_new=[" ".join(updates.get(key, ())) for key in stored_ids],
        case=[strip_system_prefix(lead_ids[case]) for case in rows["case"]],
        submission_id=[strip_system_prefix(key) for key in stored_ids],
        title=[submissions[key].title for key in stored_ids],
        decision=[submissions[key].decision for key in stored_ids],
        status=[STATUSES[status].value for status in rows["status"]],
        new_evidence=rows["returned"],
        reasons=[" ".join(reason.sentence for reason in reasons[key]) for key in stored_ids],
        related=[
            ";".join(dict.fromkeys(related.id for reason in reasons[key] for related in reason.related))
            for key in stored_ids
        ],
    )
    return table[list(EXPORT_COLUMNS)]


def is_unresolved(rows: pd.DataFrame) -> np.ndarray:
    """Return the mask of the cache rows that are not closed."""
    return rows["status"].to_numpy() < STATUSES.index(Status.CONFIRMED)


def _match_filters(context: RequestContext, filters: QueueFilters) -> np.ndarray:
    """Return the mask of the rows of ``context`` that meet every filter but ``status`` and ``group``."""
    rows = context.rows
    mask = np.ones(len(rows), dtype=bool)
    if filters.journal:
        journal = _resolve_choice(
            filters.journal, context.journals, N_("None of your journals has that name.")
        )
        mask &= (rows["journal"] == journal).to_numpy()
    if filters.kind:
        mask &= (rows["kind"] == filters.kind).to_numpy()
    if filters.assignee:
        emails = {UNASSIGNED, *rows["assignee"].dropna().unique(), *read_assignable_editors(context)}
        email = _resolve_choice(filters.assignee, emails, N_("No editor of your journals has that email."))
        mask &= (rows["assignee"].isna() if email == UNASSIGNED else rows["assignee"] == email).to_numpy()
    if filters.stage:
        mask &= (rows["stage"] == filters.stage).to_numpy()
    if filters.section:
        message = N_("No submission in your queue is in that section.")
        mask &= (
            rows["section"]
            == _resolve_choice(filters.section, rows["section"].dropna().unique().tolist(), message)
        ).to_numpy()
    if filters.editor:
        mask &= rows["editor_id"].isin(_resolve_editor(context, filters.editor)).to_numpy()
    submitted_at = rows["submitted_at"].to_numpy()
    if filters.since:
        mask &= submitted_at >= np.datetime64(filters.since)
    if filters.until:
        mask &= submitted_at < np.datetime64(filters.until) + 1
    if filters.only:
        mask &= _is_new(context) if filters.only == "new" else _is_due(rows)
    return mask


class _OrderedCases(NamedTuple):
    """Arrays with an element per case, in queue order."""

    lead_indices: np.ndarray  # Into the rows.
    statuses: np.ndarray
    urgencies: np.ndarray
    groups: np.ndarray  # Indices into ``StageGroup``.
    has_status: np.ndarray  # Whether it meets that filter.
    has_group: np.ndarray


def _order_cases(rows: pd.DataFrame, mask: np.ndarray, filters: QueueFilters) -> _OrderedCases:
    """Order the cases that have a row in ``mask``.

    A case has the status of its lead, and the urgency and group of its most urgent member that is not closed.
    """
    codes, case_numbers = pd.factorize(rows["case"].to_numpy())
    # The codes count up in order of first appearance.
    lead_indices = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    row_urgencies, is_open = rows["urgency"].to_numpy(), is_unresolved(rows)
    urgencies = row_urgencies[lead_indices]
    np.minimum.at(urgencies, codes[is_open], row_urgencies[is_open])
    statuses = rows["status"].to_numpy()[lead_indices]
    order = np.lexsort((urgencies, statuses))
    order = order[np.bincount(codes[mask], minlength=len(case_numbers))[order] > 0]
    statuses, urgencies = statuses[order], urgencies[order]
    groups = np.searchsorted(GROUP_START_URGENCIES, urgencies, side="right") - 1
    has_status = np.array([filters.status in ("all", status) for status in STATUSES])[statuses]
    has_group = np.array([filters.group in (None, group) for group in StageGroup])[groups]
    return _OrderedCases(lead_indices[order], statuses, urgencies, groups, has_status, has_group)


def _count_codes(codes: np.ndarray, names: Sequence[str]) -> dict[str, int]:
    return dict(zip(map(str, names), np.bincount(codes, minlength=len(names)).tolist(), strict=True))


def _resolve_editor(context: RequestContext, value: str) -> list[str]:
    """Return the stored ids of the queue's handling editors who have this id or name."""
    editor_ids = context.rows["editor_id"].dropna().unique().tolist()
    if value in editor_ids:
        return [value]
    editors, folded = read_person_names(context, editor_ids), value.strip().casefold()
    matches = [
        key for key, editor in editors.items() if folded in (editor.id.casefold(), editor.name.casefold())
    ]
    if not matches:
        raise InvalidActionError(N_("No submission in your queue has that handling editor."))
    return matches


def _resolve_choice(value: str, choices: Collection[str], error_message: str) -> str:
    """Match a filter value, ignoring case. A typo is an error, since an empty result would mislead."""
    if value in choices:
        return value
    matches = [choice for choice in choices if choice.casefold() == value.strip().casefold()]
    if len(matches) != 1:
        raise InvalidActionError(error_message)
    return matches[0]


def _is_new(context: RequestContext) -> np.ndarray:
    return is_unresolved(context.rows) & (
        context.rows["changed_run"].to_numpy() > context.previously_seen_run_id
    )


def _is_due(rows: pd.DataFrame) -> np.ndarray:
    return rows["follow_up"].to_numpy() <= np.datetime64(get_utc_now()) + rows["utc_offset"].to_numpy()


def _build_items(
    context: RequestContext, members: pd.DataFrame, lead_urgencies: pd.Series
) -> list[QueueItem]:
    """Return an item per case in ``members``: cache rows plus ``is_match``, ``new`` and ``due``.

    ``lead_urgencies`` has each case's urgency, indexed by its lead's id, in the order of the result.
    """
    updates = describe_updates(context, members)
    members = members.assign(
        has_updates=members.index.isin(list(updates)),
        has_state=members["assignee"].notna() | members["follow_up"].notna(),
    )
    # Where the whole case is new, no submission stands out.
    members["is_new_member"] = members["new"] & ~members.groupby("case")["new"].transform("all")
    notice_columns = ["due", "has_updates", "is_new_member", "has_state"]
    members["has_notice"] = members[notice_columns].any(axis=1)
    ranked = members.sort_values(["is_match", *notice_columns], ascending=False, kind="stable")
    totals = ranked.groupby("case").agg(
        submission_count=("case", "size"),
        notice_count=("has_notice", "sum"),
        **{name: (name, "any") for name in ("new", "returned")},
        assignee=("assignee", "first"),
        follow_up=("follow_up", "min"),
    )
    leads = members.loc[lead_urgencies.index, ["case", "score", "kind", "status", "stage"]].join(
        totals, on="case"
    )
    focus_ids = {number: str(key) for key, number in ranked["case"].drop_duplicates().items()}
    noticed = convert_rows_to_dicts(ranked[ranked["has_notice"]].groupby("case").head(MAX_NOTICES_PER_CASE))
    visible = context.read_visible_submissions([*leads.index, *focus_ids.values(), *noticed])
    submissions = {key: Submission.build_from_row(row) for key, row in visible.items()}
    notices: dict[int, list[MemberNotice]] = {number: [] for number in focus_ids}
    for key, row in noticed.items():
        if key in submissions:
            state = (
                row["new"],
                row["returned"],
                row["due"],
                row["assignee"],
                row["follow_up"] and row["follow_up"].date(),
            )
            notices[row["case"]].append(MemberNotice(submissions[key], *state, updates.get(key, [])))
    findings = context.read_findings(key for key in leads.index if key in submissions)
    top_reasons = build_reasons(context, {key: findings[key][:1] for key in findings})
    return [
        QueueItem(
            case_number=row["case"],
            lead=submissions[lead_id],
            group=get_stage_group(lead_urgencies[lead_id]),
            stage=Stage(row["stage"]),
            focus=submissions.get(focus_ids[row["case"]], submissions[lead_id]),
            notices=notices[row["case"]],
            notice_count=row["notice_count"],
            submission_count=row["submission_count"],
            score=row["score"],
            kind=row["kind"],
            status=STATUSES[row["status"]],
            assignee=row["assignee"],
            follow_up=row["follow_up"] and row["follow_up"].date(),
            new=row["new"],
            returned=row["returned"],
            reason=top_reasons[lead_id][0].sentence if top_reasons[lead_id] else "",
            signal_titles=[
                get_signal_title(signal, context.language)
                for signal in dict.fromkeys(finding.signal for finding in findings[lead_id])
            ],
        )
        for lead_id, row in convert_rows_to_dicts(leads).items()
        if lead_id in submissions
    ]
