"""Inference and validation of the mapping from a sheet's headers to targets ("table.column")."""

import re
from collections.abc import Collection

import pandas as pd

from db.errors import InputError
from etl.extract.files.grid import Sheet
from etl.extract.mapping.import_options import ColumnMapping
from etl.extract.mapping.unused_columns import describe_unused_columns, sample_cells
from etl.parsing.headers import (
    SYNONYMS,
    find_same_person_synonyms,
    find_table_by_name,
    normalize_header,
    split_header_number,
)
from etl.parsing.vocabularies import translate_terms

# A role prefix plus an attribute is a target, in a sheet that describes people inline.
ROLE_PREFIXES = AUTHOR, SUBMITTER, CORRESPONDING_AUTHOR, FIRST_AUTHOR, EDITOR, REVIEWER = (
    "authorships.",
    "submissions.submitter_",
    "submissions.corresponding_",
    "submissions.first_author_",
    "submissions.editor_",
    "reviews.reviewer_",
)
SUGGESTED_REVIEWER = "suggestions."
BYLINE = "submissions.authors"
# Attribute -> the target that lists it for all authors, in the order of the byline.
AUTHOR_LIST_TARGETS = {name: f"submissions.author_{name}s" for name in ("email", "affiliation", "orcid")}
AUTHOR_ID_TARGETS = (AUTHOR + "person_id", AUTHOR + "email", AUTHOR_LIST_TARGETS["email"])
CONTACT_ATTRIBUTES = ("email", "affiliation", "country", "orcid")
PERSON_ATTRIBUTES = ("name", "given_name", "family_name", *CONTACT_ATTRIBUTES)
# Tables are in order of preference. "|" separates alternatives.
_REQUIRED_TARGETS = {
    "submissions": ("submission_id", "submitted_at"),
    "events": ("person_id", "at", "action"),
    "labels": ("submission_id", "label"),
    "reviews": ("submission_id",),
    "authorships": ("submission_id", "person_id|email|name|family_name"),
    "people": ("person_id",),
    "suggestions": ("submission_id", "name|email|orcid|family_name"),
    "references": ("submission_id", "doi"),
}
# Other tables have these columns too, so a sheet that is not named after the table needs such a header.
_IDENTIFYING_HEADERS = {
    "suggestions": "suggest|recommended|preferred|推荐",
    "references": "cited|reference|参考|引文",
}
# Exports spread these over two columns, such as a final decision and a current status.
_MULTI_HEADER_TARGETS = ("submissions.submission_id", "reviews.submission_id", "submissions.decision")
_MAX_LISTED_HEADERS = 12  # In an error message.
# A report column holds recommendations if more than this share of its sampled cells are recommendation terms.
_MIN_RECOMMENDATION_SHARE = 0.8
_MIN_LIST_SHARE = 0.2  # An author column holds whole bylines if more than this share of its cells are lists.
_COLUMN_EXPLANATIONS = {"submitted_at": " (the date of submission)"}


class ColumnMappingError(InputError):
    """An error that a mapping file can resolve."""


def infer_column_mapping(sheet: Sheet, user_mapping: ColumnMapping) -> ColumnMapping:
    """Return every header's target; ``user_mapping`` has precedence. A target's best header comes first."""
    unmapped_headers = [
        header for header in sheet.cells if header not in user_mapping and not _holds_counts(sheet, header)
    ]
    fixed = {header: target for header, target in user_mapping.items() if target}
    named_table = find_table_by_name(sheet.name)
    proposals = {
        table: fixed | _propose_mapping(table, unmapped_headers, fixed.values())
        for table in _REQUIRED_TARGETS
    }
    if fixed:
        table = next(table for table in _REQUIRED_TARGETS if table in map(get_target_table, fixed.values()))
    elif named_table == "reviews" and _has_submission_date(proposals["submissions"]):
        table = "submissions"
    else:
        table = named_table or max(proposals, key=lambda table: _score_mapping(table, proposals[table]))
        if not named_table and table == "authorships" and _lists_bylines(sheet, proposals["submissions"]):
            table = "submissions"
    mapping = proposals[table] | _detect_recommendation_columns(sheet, proposals[table], user_mapping)
    if table == "submissions":
        inferred = {header: target for header, target in mapping.items() if header not in user_mapping}
        mapping |= _detect_author_lists(sheet, inferred) | _detect_suggestion_lists(sheet, inferred)
    return mapping | {header: "" for header in sheet.cells if header not in mapping}


def get_target_table(target: str) -> str:
    return target.partition(".")[0]


def get_main_table(mapping: ColumnMapping) -> str | None:
    """Return the table whose rows the sheet lists. The sheet's other tables share its submission id."""
    tables = [get_target_table(target) for target in mapping.values() if target]
    keyed_tables = [
        get_target_table(target) for target in mapping.values() if target.endswith(".submission_id")
    ]
    return next((table for table in _REQUIRED_TARGETS if table in (keyed_tables or tables)), None)


def find_missing_columns(table: str, mapping: ColumnMapping) -> list[str]:
    """Return the required columns of ``table`` to which no header is mapped."""
    mapped = {target.partition(".")[2] for target in mapping.values() if get_target_table(target) == table}
    if any(target.endswith(".submission_id") for target in mapping.values()):
        mapped.add("submission_id")
    requirements = (requirement.split("|") for requirement in _REQUIRED_TARGETS[table])
    return [alternatives[0] for alternatives in requirements if mapped.isdisjoint(alternatives)]


def check_required_columns(sheet: Sheet, mapping: ColumnMapping) -> None:
    """Raise ``ColumnMappingError`` if any of the sheet's tables lacks a required column."""
    main_table = get_main_table(mapping) or find_table_by_name(sheet.name) or "submissions"
    for table in dict.fromkeys(
        [main_table, *(get_target_table(target) for target in mapping.values() if target)]
    ):
        if missing := find_missing_columns(table, mapping):
            raise ColumnMappingError(_describe_missing_columns(sheet, mapping, missing))


def describe_undated_submissions(sheet: Sheet) -> str | None:
    """Return why the sheet cannot supply submissions, if it describes them and lacks only their date."""
    mapping = _propose_mapping("submissions", list(sheet.cells), ())
    targets = [target for target in mapping.values() if get_target_table(target) == "submissions"]
    if find_missing_columns("submissions", mapping) != ["submitted_at"] or len(set(targets)) < 2:
        return None
    return _describe_missing_columns(sheet, dict.fromkeys(sheet.cells, "") | mapping, ["submitted_at"])


def _describe_missing_columns(sheet: Sheet, mapping: ColumnMapping, missing: list[str]) -> str:
    columns = " or ".join(f"'{column}'{_COLUMN_EXPLANATIONS.get(column, '')}" for column in missing)
    headers = ", ".join(f"'{header[:40]}'" for header in list(sheet.cells)[:_MAX_LISTED_HEADERS])
    notes = [*describe_unused_columns(sheet, mapping, {})[:_MAX_LISTED_HEADERS], *sheet.notes]
    return (
        f"{sheet.file} has no column for {columns}; its headers are {headers}"
        f"{', ...' * (len(mapping) > _MAX_LISTED_HEADERS)}. Nothing was loaded. Add or rename the column."
        + "".join(f" {note}" for note in notes)
    )


def check_duplicate_headers(sheet: Sheet, mapping: ColumnMapping, user_mapping: ColumnMapping) -> None:
    """Raise ``ColumnMappingError`` if columns with one header differ, and the user has not chosen one."""
    used_headers = {normalize_header(header): header for header, target in mapping.items() if target}
    for header in (header for header, target in mapping.items() if not target and header not in user_mapping):
        original = used_headers.get(normalize_header(re.sub(r" \(\d+\)$", "", header)))
        if original and sheet.cells[header].count() and not sheet.cells[header].equals(sheet.cells[original]):
            raise ColumnMappingError(
                f"{sheet.file} has two columns called '{original}', with different cells. Nothing was loaded."
                " Rename or remove one."
            )


def _detect_recommendation_columns(
    sheet: Sheet, mapping: ColumnMapping, user_mapping: ColumnMapping
) -> ColumnMapping:
    """Remap report columns that hold recommendations: 审稿意见 means either, depending on the system."""
    headers = [
        header for header in mapping if mapping[header] == "reviews.text" and header not in user_mapping
    ]
    if not headers or "reviews.recommendation" in mapping.values():
        return {}
    sample = pd.concat([sample_cells(sheet.cells[header]) for header in headers], ignore_index=True)
    term_count = translate_terms("recommendation", sample, {}).count()
    if term_count > _MIN_RECOMMENDATION_SHARE * len(sample):
        return dict.fromkeys(headers, "reviews.recommendation")
    return {}


def _holds_counts(sheet: Sheet, header: str) -> bool:
    """Return whether a header such as "Completed", which may mean a date, is over small numbers."""
    if normalize_header(header) not in ("completed", "invited", "responded", "accepted", "rejected"):
        return False
    sample = sample_cells(sheet.cells[header])
    return bool(len(sample) and sample.str.fullmatch(r"\d{1,3}([.,]\d+)? ?%?").all())


def _holds_lists(cells: pd.Series, pattern: str = "[;；、]") -> bool:
    return sample_cells(cells).str.contains(pattern).mean() > _MIN_LIST_SHARE


def _lists_bylines(sheet: Sheet, mapping: ColumnMapping) -> bool:
    return any(_holds_lists(sheet.cells[header]) for header in mapping if mapping[header] == BYLINE)


def _detect_author_lists(sheet: Sheet, mapping: ColumnMapping) -> ColumnMapping:
    """Remap columns such as "Author Email" that hold the values of all authors in one cell."""
    headers = {target: header for header, target in mapping.items() if target.startswith(AUTHOR)}
    if any(split_header_number(header)[1] for header in headers.values()) or AUTHOR + "person_id" in headers:
        return {}
    patterns = {AUTHOR + "name": "[;；、]", AUTHOR + "email": "@.*@"}
    if not any(
        _holds_lists(sheet.cells[headers[name]], patterns[name]) for name in patterns.keys() & headers
    ):
        return {}
    list_targets = {AUTHOR + name: target for name, target in AUTHOR_LIST_TARGETS.items()}
    list_targets[AUTHOR + "name"] = BYLINE
    remapped = {header: list_targets.get(target, "") for target, header in headers.items()}
    return {header: "" if target in mapping.values() else target for header, target in remapped.items()}


def _detect_suggestion_lists(sheet: Sheet, mapping: ColumnMapping) -> ColumnMapping:
    """Remap a column such as "Author Preferred Reviewer" that holds names rather than yes and no."""
    for header, target in mapping.items():
        if (
            target == "reviews.suggested_by_author"
            and normalize_header(header) in SYNONYMS["suggestions.name"]
        ):
            sample = sample_cells(sheet.cells[header])
            if translate_terms("suggested_by_author", sample, {}).count() < len(sample) / 2:
                return {header: "suggestions.name"}
    return {}


def _score_mapping(table: str, mapping: ColumnMapping) -> tuple[bool, int]:
    """Return the sort key: whether the mapping is usable, and its number of headers."""
    if not re.search(_IDENTIFYING_HEADERS.get(table, ""), normalize_header(" ".join(mapping))):
        return False, 0
    return not find_missing_columns(table, mapping) and len(mapping) > 1, len(mapping)


def _has_submission_date(mapping: ColumnMapping) -> bool:
    """Return whether a header means the submission date, and cannot mean the date a review was submitted."""
    headers = [
        normalize_header(header) for header in mapping if mapping[header] == "submissions.submitted_at"
    ]
    return any("submitted" not in header or "initial" in header for header in headers)


def _propose_mapping(table: str, headers: list[str], used_targets: Collection[str]) -> ColumnMapping:
    """Map ``headers`` on the assumption that ``table`` is the sheet's main table."""
    targets = [target for target in SYNONYMS if get_target_table(target) == table]
    if table == "submissions":
        targets += _list_child_targets()
    mapping = _match_headers(
        headers, {target: _get_synonyms(target, table) for target in targets if target not in used_targets}
    )
    if table == "submissions":
        mapping |= _match_numbered_headers(headers, mapping)
        for role in (CORRESPONDING_AUTHOR, EDITOR):
            mapping = _keep_one_person(role, headers, mapping, used_targets)
        mapping = _drop_incidental_tables(mapping, used_targets)
    # An unqualified "Email" or "单位" is mapped only if the sheet describes exactly one role, editors aside.
    roles = [role for role in ROLE_PREFIXES if role != EDITOR and _has_role(mapping.values(), role)]
    if len(roles) == 1:
        synonyms = {
            roles[0] + attribute: SYNONYMS[f"people.{attribute}"]
            for attribute in PERSON_ATTRIBUTES
            if roles[0] + attribute not in [*mapping.values(), *used_targets]
        }
        mapping |= _match_headers([header for header in headers if header not in mapping], synonyms)
    return mapping


def _keep_one_person(
    role: str, headers: list[str], mapping: ColumnMapping, used_targets: Collection[str]
) -> ColumnMapping:
    """Match the role's headers again, so that all describe the person whose name or email is mapped."""
    role_headers = [header for header, target in mapping.items() if target.startswith(role)]
    synonyms = find_same_person_synonyms(role, role_headers[0]) if role_headers else {}
    if not synonyms:
        return mapping
    # A header that is the column's own name, such as "editor_id", always stands.
    kept = {
        header: target
        for header, target in mapping.items()
        if not target.startswith(role) or normalize_header(header) == SYNONYMS[target][0]
    }
    taken = {*kept.values(), *used_targets}
    return kept | _match_headers(
        [header for header in headers if header not in kept],
        {target: names for target, names in synonyms.items() if target not in taken},
    )


def _list_child_targets() -> list[str]:
    """Return the review, authorship and suggestion targets that a sheet of submissions may have."""
    return [
        target
        for target in SYNONYMS
        if get_target_table(target) in ("reviews", "authorships", "suggestions")
        and not target.endswith((".submission_id", ".revision"))
    ]


def _match_numbered_headers(headers: list[str], mapping: ColumnMapping) -> ColumnMapping:
    """Map repeated groups of reviewer or author columns: "Reviewer 1", "Reviewer 2", or duplicate headers."""
    synonyms = {target: _get_synonyms(target, "submissions") for target in _list_child_targets()}
    groups: dict[int, dict[str, str]] = {}
    for header in headers:
        base_header, number = split_header_number(header)
        if number is not None and mapping.get(header, FIRST_AUTHOR).startswith(FIRST_AUTHOR):
            groups.setdefault(number, {})[base_header] = header
    # "Suggested Reviewer 2" is a person, whereas "Suggested Reviewer" may be a yes or no.
    synonyms = {"suggestions.name": synonyms["suggestions.name"]} | synonyms
    matches = {
        group[base_header]: target
        for group in groups.values()
        for base_header, target in _match_headers(list(group), synonyms).items()
    }
    numbered_tables = {
        get_target_table(target) for header, target in matches.items() if split_header_number(header)[1] != 1
    }
    return {
        header: target
        for header, target in matches.items()
        if get_target_table(target) in numbered_tables or (numbered_tables and header not in mapping)
    }


def _get_synonyms(target: str, main_table: str) -> list[str]:
    """Return the target's synonyms. In a sheet of submissions, authorship headers must say "author"."""
    if main_table == "submissions" and get_target_table(target) == "authorships":
        return [synonym for synonym in SYNONYMS[target] if "author" in synonym or "作者" in synonym]
    if main_table == "submissions" and get_target_table(target) == "suggestions":
        return [
            synonym for synonym in SYNONYMS[target] if re.search(_IDENTIFYING_HEADERS["suggestions"], synonym)
        ]
    return SYNONYMS[target]


def _has_role(targets: Collection[str], role: str) -> bool:
    return any(role + attribute in targets for attribute in ("id", "person_id", *PERSON_ATTRIBUTES))


def _match_headers(headers: list[str], synonyms_by_target: dict[str, list[str]]) -> ColumnMapping:
    """Give each target in turn its most preferred unused header, or all of them for a multi-header target."""
    originals = {normalize_header(header): header for header in reversed(headers)}
    mapping: ColumnMapping = {}
    for target, synonyms in synonyms_by_target.items():
        matches = [
            originals[name] for name in synonyms if name in originals and originals[name] not in mapping
        ]
        # Under the log's own header, a column is complete. A vendor's "Decision" has a status beside it.
        own_header = originals.get(SYNONYMS[target][0])
        is_complete = own_header == "decision" if target == "submissions.decision" else own_header is not None
        allows_multiple = target in _MULTI_HEADER_TARGETS and not is_complete
        if allows_multiple and target.endswith("_id"):
            manuscript_ids = [
                header for header in matches if normalize_header(header).startswith("manuscriptid")
            ]
            matches = manuscript_ids or matches[:1]
        mapping |= dict.fromkeys(matches if allows_multiple else matches[:1], target)
    return mapping


def _drop_incidental_tables(mapping: ColumnMapping, used_targets: Collection[str]) -> ColumnMapping:
    """Unmap reviews or authorships if their only evidence is an incidental header such as "Round"."""
    targets = {*mapping.values(), *used_targets}
    review_targets = targets & {
        f"reviews.{column}" for column in ("invited_at", "completed_at", "recommendation", "text")
    }
    mentions_review = any(
        "review" in normalize_header(header) or "审" in header
        for header, target in mapping.items()
        if target in review_targets
    )
    tables = {"submissions", "suggestions"}
    if len(review_targets) > 1 or mentions_review or _has_role(targets, REVIEWER):
        tables.add("reviews")
    if targets & {f"authorships.{column}" for column in ("person_id", "email", "name", "family_name")}:
        tables.add("authorships")
    kept = {header: target for header, target in mapping.items() if get_target_table(target) in tables}
    # In a sheet without reviews, "Suggested Reviewer" can only hold names.
    return kept | {
        header: "suggestions.name"
        for header in mapping.keys() - kept.keys()
        if "suggestions.name" not in targets
        and normalize_header(header) in _get_synonyms("suggestions.name", "submissions")
    }
