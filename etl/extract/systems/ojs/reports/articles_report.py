"""OJS's Articles Report: one row per submission, with a variable number of author and editor blocks."""

import html
import re
from itertools import groupby

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import Sheet
from etl.extract.systems.assembly import build_author_ids, join_words, lookup_values, normalize_emails
from etl.extract.systems.exports import normalize_headers
from etl.extract.systems.ojs.reports import translations
from etl.extract.systems.ojs.workflow import reconcile_decisions, select_handling_editors
from etl.parsing.dates import DateColumn
from etl.progress import console

_BLOCK_SUFFIX = re.compile(r"\(([^()]+ \d+)\)$")  # Such as "(author 2)".
_AUTHOR_COLUMNS = ["given_name", "family_name", "orcid", "country", "affiliation", "email", "homepage", "bio"]
_EDITOR_COLUMNS = ["given_name", "family_name", "orcid", "email"]
_FIRST_BLOCK_INDEX = 3  # After id, title and abstract.
# Offsets within the metadata block, which lies between the last author and the first editor.
_SECTION, _TYPE, _STATUS, _URL, _SUBMITTED, _PUBLISHED = 0, 6, 10, 11, 13, 15
# OJS 3.5 puts the user's locale, which is that of the report, after the journal's path.
_LOCALE_SEGMENT = r"/(?:en|es|pt|zh)(?:[_@-]\w+)?"


def _find_column_blocks(sheet: Sheet) -> tuple[list[list[int]], list[int], list[list[int]]]:
    """Return the column indices of each author block, of the metadata block and of each editor block."""
    suffixes = [
        match[1] if (match := _BLOCK_SUFFIX.search(header)) else None for header in normalize_headers(sheet)
    ]
    blocks = [
        (suffix, list(indices))
        for suffix, indices in groupby(range(_FIRST_BLOCK_INDEX, len(suffixes)), suffixes.__getitem__)
    ]
    metadata_index = next((index for index, (suffix, _) in enumerate(blocks) if suffix is None), None)
    author_blocks = [indices for _, indices in blocks[:metadata_index]]
    if metadata_index is None:
        return author_blocks, [], []
    editor_blocks = [indices for suffix, indices in blocks[metadata_index:] if suffix]
    return author_blocks, blocks[metadata_index][1], editor_blocks


def is_articles_report(sheet: Sheet) -> bool:
    """Return whether ``sheet`` is an Articles Report. Raise for moved columns or an unknown language."""
    headers = normalize_headers(sheet)
    if not any(re.search(r"orcid.* \(\S+ 1\)$", header) for header in headers):
        return False
    author_blocks, metadata_block, editor_blocks = _find_column_blocks(sheet)
    has_layout = (
        {len(block) for block in author_blocks} == {len(_AUTHOR_COLUMNS)}
        and len(metadata_block) in (_PUBLISHED, _PUBLISHED + 1)
        and all(len(block) >= len(_EDITOR_COLUMNS) and len(block) % 2 == 0 for block in editor_blocks)
    )
    date_headers = translations.DATE_SUBMITTED.intersection(headers)
    if has_layout and headers[metadata_block[_SUBMITTED]] in date_headers:
        return True
    if date_headers:
        raise InputError(
            f"{sheet.file} is an OJS Articles Report whose columns were added to, moved or deleted. "
            "Export it again, and load it with its columns unchanged."
        )
    if has_layout:
        raise translations.build_language_error(sheet.file)
    return False


def read_articles_report(sheet: Sheet) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the submissions table without drafts, their authors in byline order, and their editors."""
    author_blocks, metadata_block, editor_blocks = _find_column_blocks(sheet)
    cells = sheet.cells[sheet.cells.iloc[:, metadata_block[_SUBMITTED]].notna()]
    metadata = cells.iloc[:, metadata_block]
    submission_ids, titles, submitted_at = cells.iloc[:, 0], cells.iloc[:, 1], metadata.iloc[:, _SUBMITTED]
    authors = _stack_person_blocks(cells, author_blocks, _AUTHOR_COLUMNS)
    editors = _stack_person_blocks(cells, editor_blocks, _EDITOR_COLUMNS)
    authors["person_id"], editors["person_id"] = build_author_ids(authors), normalize_emails(editors["email"])
    actions = _sort_by_time(sheet.file, _stack_editor_actions(cells, editor_blocks), submitted_at)
    actions["editor_id"] = normalize_emails(actions["email"])
    status = _resolve_statuses(sheet.file, submission_ids, metadata.iloc[:, _STATUS], actions)
    decision_rows = _select_decisions(actions, submission_ids[status == "accept"])
    decisions = reconcile_decisions(submission_ids, decision_rows, status)
    decision_times = lookup_values(submission_ids, decision_rows["at"]).where(decisions["decided_at"].notna())
    recommendations = actions.assign(decision=translations.translate_editor_recommendations(actions["label"]))
    editor_ids = select_handling_editors(
        decisions.assign(submission_id=submission_ids, at=decision_times),
        recommendations.dropna(subset="decision").iloc[::-1],
        authors[["submission_id"]].assign(email=normalize_emails(authors["email"])),
    )
    first_editor_ids = lookup_values(submission_ids, editors.set_index("submission_id")["person_id"])
    submissions = pd.DataFrame(
        {
            "submission_id": submission_ids,
            "submitted_at": submitted_at,
            "journal": _extract_journal_paths(metadata.iloc[:, _URL]),
            "section": metadata.iloc[:, _SECTION],
            "article_type": metadata.iloc[:, _TYPE],
            "title": titles,
            "abstract": cells.iloc[:, 2],
            "editor_id": editor_ids.fillna(first_editor_ids),
            "decision": decisions["decision"],
            "decided_at": decisions["decided_at"],
        }
    )
    if len(metadata_block) > _PUBLISHED:
        # OJS 3.4 added this column, and began to HTML-escape titles.
        submissions["published_at"] = metadata.iloc[:, _PUBLISHED]
        submissions["title"] = titles.map(html.unescape, na_action="ignore")
    return submissions, authors, editors


def _stack_person_blocks(cells: pd.DataFrame, blocks: list[list[int]], columns: list[str]) -> pd.DataFrame:
    """Return one row per non-empty block: ``submission_id``, ``columns`` and ``name``."""
    frames = [
        cells.iloc[:, [0, *block[: len(columns)]]].set_axis(["submission_id", *columns], axis=1)
        for block in blocks
    ]
    rows = pd.concat(frames) if frames else pd.DataFrame(columns=["submission_id", *columns], dtype="str")
    rows = rows.dropna(subset=columns, how="all").sort_index(kind="stable").reset_index(drop=True)
    return rows.assign(name=join_words(rows["given_name"], rows["family_name"]))


def _stack_editor_actions(cells: pd.DataFrame, blocks: list[list[int]]) -> pd.DataFrame:
    """Return ``submission_id``, ``email``, ``label`` and ``decided_at`` of every action, decision or not."""
    columns = ["submission_id", "email", "label", "decided_at"]
    frames = [
        cells.iloc[:, [0, block[_EDITOR_COLUMNS.index("email")], index, index + 1]].set_axis(columns, axis=1)
        for block in blocks
        for index in block[len(_EDITOR_COLUMNS) :: 2]
    ]
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns, dtype="str")
    return rows.dropna(subset="decided_at")


def _sort_by_time(file_name: str, actions: pd.DataFrame, submitted_at: pd.Series) -> pd.DataFrame:
    """Return ``actions`` oldest first. ``submitted_at`` only helps to infer the date order."""
    dates = DateColumn(pd.concat([actions["decided_at"], submitted_at], ignore_index=True))
    if dates.evidence.ambiguity:
        raise InputError(
            f"{file_name}: its dates do not show whether day or month comes first, so the decisions cannot "
            "be sorted. Export it again, and load it without saving it from a spreadsheet."
        )
    timestamps = dates.parse(dates.evidence.order, None)[: len(actions)]
    return actions.assign(at=timestamps.to_numpy()).sort_values("at", kind="stable")


def _resolve_statuses(
    file_name: str, submission_ids: pd.Series, labels: pd.Series, actions: pd.DataFrame
) -> pd.Series:
    """Return open, accept, reject or null. A skipped review resolves an unclear label to accept."""
    status = translations.translate_statuses(labels)
    if unknown_labels := sorted(labels[status.isna()].dropna().unique()):
        console.print(
            f"Warning: {file_name} has unknown statuses ({', '.join(unknown_labels)}). "
            "For those submissions only the listed decisions are read."
        )
    only_actions = actions.drop_duplicates("submission_id", keep=False)
    skipped_review = submission_ids.isin(only_actions["submission_id"][only_actions["label"].isna()])
    is_ambiguous = status.eq(translations.AMBIGUOUS_STATUS)
    return status.mask(is_ambiguous, "open").mask(skipped_review & (is_ambiguous | status.isna()), "accept")


def _select_decisions(actions: pd.DataFrame, accepted_ids: pd.Series) -> pd.DataFrame:
    """Return the actions that are decisions, latest first, with ``decision``."""
    submission_ids = actions["submission_id"]
    # Acceptance without review is exported with no label, and no other unlabeled action can come first.
    skipped_review = (
        actions["label"].isna() & ~submission_ids.duplicated() & submission_ids.isin(accepted_ids)
    )
    rows = actions.assign(
        decision=translations.translate_decisions(actions["label"]).mask(skipped_review, "accept"),
    )
    return rows.dropna(subset="decision").iloc[::-1].set_index("submission_id")


def _extract_journal_paths(urls: pd.Series) -> pd.Series:
    """Return the journal's path from each submission's URL, or the host name if the journal has its own."""
    in_query = urls.str.extract(r"[?&]journal=([^&]+)", expand=False)
    after_script = urls.str.extract(r"index\.php/([^/]+)/(?:[^/]+/)?(?:workflow|dashboard)/", expand=False)
    page = rf"(?:/index\.php)?(?:{_LOCALE_SEGMENT})?/(?:workflow|dashboard)/"
    return in_query.fillna(after_script).fillna(urls.str.extract(rf"/([^/]+){page}", expand=False))
