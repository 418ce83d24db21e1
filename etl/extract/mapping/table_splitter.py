"""Splitting of a sheet into table parts. A wide sheet with one row per review may hold five tables."""

from collections.abc import Iterable, Mapping
from itertools import chain, starmap

import pandas as pd

from db.bulk.frames import filter_rows
from db.repositories.editorial_log import LOG_COLUMNS
from etl.extract.files.grid import Sheet
from etl.extract.mapping.aliases import separate_aliases
from etl.extract.mapping.bylines import expand_bylines
from etl.extract.mapping.columns import (
    AUTHOR,
    AUTHOR_LIST_TARGETS,
    BYLINE,
    CONTACT_ATTRIBUTES,
    CORRESPONDING_AUTHOR,
    EDITOR,
    FIRST_AUTHOR,
    REVIEWER,
    ROLE_PREFIXES,
    SUBMITTER,
    SUGGESTED_REVIEWER,
    get_main_table,
    get_target_table,
)
from etl.extract.mapping.import_options import ColumnMapping
from etl.extract.mapping.inline_people import (
    PEOPLE_COLUMNS,
    build_full_names,
    extract_people,
    get_column,
    has_person_columns,
    split_people,
)
from etl.extract.mapping.parts import TablePart
from etl.extract.mapping.wide_layouts import join_author_columns, split_mapping_by_number
from etl.identity.names import normalize_names
from etl.parsing.cells import mask_placeholders, parse_integers
from etl.parsing.headers import normalize_header
from etl.parsing.vocabularies import FINAL_DECISIONS, translate_terms

Terms = Mapping[str, Mapping[str, str]]  # The user's vocabulary: column -> term -> canonical value.

# ScholarOne's ABC-2024-0012.R1 and Editorial Manager's ABC-D-24-00012R1 are first revisions.
_REVISION_ID = r"^(.*\d)\.R(\d\d?)$|^(.*-D-\d\d-\d+)R(\d\d?)$"
# A date that implies an outcome -> (the date's target, the outcome's target, the outcome).
_OUTCOME_DATES = {
    "submissions.accepted_at": ("submissions.decided_at", "submissions.decision", "accept"),
    "submissions.rejected_at": ("submissions.decided_at", "submissions.decision", "reject"),
    "reviews.declined_at": ("reviews.responded_at", "reviews.declined", "true"),
    "reviews.agreed_at": ("reviews.responded_at", "reviews.declined", "false"),
}
_REVIEW_ACTIVITY = ("invited_at", "responded_at", "completed_at", "declined", "recommendation", "text")
_MIN_DATE_CHARACTERS = 5  # The length of an Excel day number.


def split_sheets(sheets: Iterable[tuple[Sheet, ColumnMapping]], terms: Terms) -> list[TablePart]:
    """Return, for each sheet, one part per table and per numbered group of reviewer or author columns."""
    splitters_by_sheet = [
        [_SheetSplitter(sheet, group, terms) for group in split_mapping_by_number(mapping)]
        for sheet, mapping in starmap(join_author_columns, sheets)
    ]
    inline_people = [
        (role in (EDITOR, REVIEWER), people)
        for splitter in chain.from_iterable(splitters_by_sheet)
        for role, people in splitter.roles.items()
        if splitter.headers.keys().isdisjoint([role + "id", role + "person_id"])
    ]
    separate_aliases(
        [people for is_assessor, people in inline_people if not is_assessor],
        [people for is_assessor, people in inline_people if is_assessor],
    )
    return [
        part
        for splitters in splitters_by_sheet
        for group_index, splitter in enumerate(splitters)
        for part in splitter.build_parts()
        if group_index == 0 or part.table != "submissions"
    ]


class _SheetSplitter:
    """A sheet's cells under their targets, with revision ids, outcomes and inline people resolved."""

    def __init__(self, sheet: Sheet, mapping: ColumnMapping, terms: Terms) -> None:
        self.sheet, self.mapping, self.terms = sheet, mapping, terms
        self.main_table = get_main_table(mapping) or "submissions"
        self.key = f"{self.main_table}.submission_id"
        self.headers = {target: header for header, target in reversed(mapping.items()) if target}
        self.cells = pd.DataFrame({target: self._merge_columns(target) for target in self.headers})
        self.revisions = pd.Series(0, self.cells.index)
        if self.key in self.headers and self.main_table != "events":
            self._separate_revisions()
        self._derive_outcomes()
        self.submission_ids = get_column(self.cells, self.key)
        self.roles = {
            role: extract_people(self.cells, role, self.submission_ids)
            for role in ROLE_PREFIXES
            if self.main_table != "people" and has_person_columns(self.cells, role)
        }

    def build_parts(self) -> list[TablePart]:
        if self.main_table == "people" and self.headers.keys() & {"people.given_name", "people.family_name"}:
            self.cells["people.name"] = build_full_names(self.cells, "people.")
        self._collapse_author_rows()
        byline_parts = self._build_byline_parts()
        if FIRST_AUTHOR in self.roles:
            self.cells[BYLINE] = get_column(self.cells, BYLINE).fillna(self.roles.pop(FIRST_AUTHOR)["name"])
        self._assign_person_ids()
        suggestion_parts = self._build_suggestion_parts()
        tables = dict.fromkeys([self.main_table, *map(get_target_table, self.cells)])
        parts = [self._build_part(table) for table in tables if table != "suggestions"]
        people_parts = [self._build_people_part(people) for people in self.roles.values()]
        return parts + [part for part in (*byline_parts, *suggestion_parts, *people_parts) if part.has_rows]

    def _merge_columns(self, target: str) -> pd.Series:
        """Return the target's preferred column. Its other columns fill blanks, and replace unknown terms."""
        first, *others = (self.sheet.cells[name] for name in self.mapping if self.mapping[name] == target)
        for other in others:
            first = mask_placeholders(first, "text").fillna(other)
            if target == "submissions.decision":
                decisions, statuses = self._translate("decision", first), self._translate("decision", other)
                # "Under Review" may be stale beside an unknown term, so only an outcome replaces one.
                first = first.mask(decisions.isna() & statuses.isin(FINAL_DECISIONS), other)
                first = first.mask(~decisions.isin(FINAL_DECISIONS) & (statuses == "withdrawn"), other)
        return first

    def _translate(self, column: str, cells: pd.Series) -> pd.Series:
        return translate_terms(column, cells, self.terms.get(column, {}))

    def _separate_revisions(self) -> None:
        """Drop drafts, and move the revision number of ids such as ABC-2024-0012.R1 to ``revisions``."""
        # Under the log's own header, ids are taken as given.
        if normalize_header(self.headers[self.key]) == "submissionid":
            return
        cells = filter_rows(self.cells, self.cells[self.key].str.lower() != "draft")
        id_headers = [header for header, target in self.mapping.items() if target == self.key]
        candidates = [_parse_revisions(self.sheet.cells[header]) for header in id_headers]
        candidates += [parse_integers(get_column(cells, f"{self.main_table}.revision")).fillna(0).astype(int)]
        self.revisions = pd.concat(candidates, axis=1).max(axis=1).loc[cells.index].astype(int)
        for target in cells.columns.intersection([self.key, "submissions.previous_id"]):
            cells[target] = cells[target].str.replace(_REVISION_ID, r"\1\3", regex=True)
        self.cells = cells

    def _derive_outcomes(self) -> None:
        """Fill in blank outcomes and their dates from ``_OUTCOME_DATES``."""
        cells = self.cells
        for target, (date_target, outcome_target, outcome) in _OUTCOME_DATES.items():
            if target in cells:
                dates = mask_placeholders(cells[target], "date")
                # A column called "Accepted" may hold yes and no.
                dates = dates.where(dates.str.len() >= _MIN_DATE_CHARACTERS).where(dates.str.contains(r"\d"))
                self.headers.setdefault(date_target, self.headers[target])
                cells[date_target] = get_column(cells, date_target).fillna(dates)
                outcomes = get_column(cells, outcome_target)
                cells[outcome_target] = outcomes.mask(outcomes.isna() & dates.notna(), outcome)

    def _collapse_author_rows(self) -> None:
        """Join a row per author into a byline, where authors have no id or email."""
        has_ids = self.headers.keys() & {AUTHOR + "person_id", AUTHOR + "email"}
        if self.main_table != "submissions" or AUTHOR not in self.roles or has_ids:
            return
        names = self.roles[AUTHOR]["name"].dropna()
        versions = self.submission_ids + "\n" + self.revisions.astype("str")
        bylines = names.groupby(versions).agg(lambda group: "; ".join(sorted(set(group))))
        self.cells[BYLINE] = get_column(self.cells, BYLINE).fillna(versions.map(bylines).astype("str"))
        if not self.revisions.any() and not any(AUTHOR + name in self.cells for name in CONTACT_ATTRIBUTES):
            del self.roles[AUTHOR]
            self.cells = self.cells.loc[:, ~self.cells.columns.str.startswith(AUTHOR)]

    def _build_byline_parts(self) -> list[TablePart]:
        """Return authorships and people, if the sheet says more about its bylines than the names."""
        cells, roles = self.cells, self.roles
        has_details = (
            (BYLINE in cells and self.revisions.any())
            or any(target in cells for target in AUTHOR_LIST_TARGETS.values())
            or any(FIRST_AUTHOR + attribute in cells for attribute in CONTACT_ATTRIBUTES)
            or (CORRESPONDING_AUTHOR in roles and (SUBMITTER in roles or SUBMITTER + "id" in cells))
        )
        if not has_details or AUTHOR in roles or AUTHOR + "person_id" in cells:
            return []
        known = {
            role: roles[role] for role in (FIRST_AUTHOR, CORRESPONDING_AUTHOR, SUBMITTER) if role in roles
        }
        authors = expand_bylines(cells, self.submission_ids, self.revisions, known)
        if BYLINE in cells:
            # The cell may also hold affiliations, and marks for contact authors.
            is_annotated = cells[BYLINE].str.contains(r"[(*]") & cells[BYLINE].str.contains("[A-Za-z]")
            listed = split_people(cells[BYLINE][is_annotated], pd.DataFrame())["name"].dropna()
            cells[BYLINE] = listed.groupby(level=0).agg("; ".join).reindex(cells.index).fillna(cells[BYLINE])
        columns = ["submission_id", "person_id", "position", *["revision"] * bool(self.revisions.any())]
        return [
            TablePart("authorships", self.sheet.file, authors[columns], is_from_byline=True),
            self._build_people_part(authors[PEOPLE_COLUMNS], is_from_byline=True),
        ]

    def _assign_person_ids(self) -> None:
        """Add each role's id column to ``cells``. The corresponding author stands in for the submitter."""
        cells, roles = self.cells, self.roles
        if CORRESPONDING_AUTHOR in roles and SUBMITTER in roles and SUBMITTER + "id" not in cells:
            submitter, contact = roles[SUBMITTER], roles[CORRESPONDING_AUTHOR]
            is_contact = normalize_names(submitter["name"]) == normalize_names(contact["name"])
            roles[SUBMITTER] = submitter.mask(is_contact & submitter["email"].isna(), contact, axis=0)
        for role, people in roles.items():
            id_target = role + ("person_id" if role == AUTHOR else "id")
            cells[id_target] = cells.get(id_target, people["person_id"])
        if CORRESPONDING_AUTHOR + "id" in cells:
            submitters = get_column(cells, SUBMITTER + "id")
            cells[SUBMITTER + "id"] = submitters.fillna(cells[CORRESPONDING_AUTHOR + "id"])

    def _build_suggestion_parts(self) -> list[TablePart]:
        """Return the suggestions in columns of their own, and those among the sheet's reviewers."""
        frames = []
        if has_person_columns(self.cells, SUGGESTED_REVIEWER):
            attributes = {
                name: get_column(self.cells, SUGGESTED_REVIEWER + name) for name in CONTACT_ATTRIBUTES
            }
            names = build_full_names(self.cells, SUGGESTED_REVIEWER)
            if self.main_table == "suggestions":
                frames.append(pd.DataFrame(attributes).assign(name=names))
            else:
                frames.append(split_people(names, pd.DataFrame(attributes)).droplevel(1))
        if REVIEWER in self.roles and "reviews.suggested_by_author" in self.cells:
            frames.append(self.roles[REVIEWER][self._find_suggested_reviews()])
        columns = LOG_COLUMNS["suggestions"]
        submission_ids = self.submission_ids.rename("submission_id")
        frames = [rows.join(submission_ids)[columns].drop_duplicates() for rows in frames]
        malformed_rows = self.sheet.malformed_rows if self.main_table == "suggestions" else {}
        headers = self._get_part_headers("suggestions")
        return [TablePart("suggestions", self.sheet.file, rows, headers, malformed_rows) for rows in frames]

    def _find_suggested_reviews(self) -> pd.Series:
        return self._translate("suggested_by_author", self.cells["reviews.suggested_by_author"]) == "true"

    def _build_part(self, table: str) -> TablePart:
        cells, has_revisions = self.cells, self.revisions.any()
        columns = [*LOG_COLUMNS[table], *["revised_at"] * bool(has_revisions)]
        targets = {f"{table}.{column}": column for column in columns if f"{table}.{column}" in cells}
        rows = cells[list(targets)].rename(columns=targets)
        if table != self.main_table:
            rows = rows.dropna(how="all", subset=rows.columns.drop("round", errors="ignore"))
            if self.key in cells:
                rows = rows.assign(submission_id=self.submission_ids.loc[rows.index])
        if (
            table == "reviews"
            and REVIEWER in self.roles
            and {"suggested_by_author", "invited_at"} <= set(rows)
        ):
            # A reviewer who was suggested and never invited is only a suggestion.
            is_idle = rows.filter(_REVIEW_ACTIVITY).isna().all(axis=1)
            rows = filter_rows(rows, ~(is_idle & self._find_suggested_reviews().loc[rows.index]))
        revisions = self.revisions.loc[rows.index] if has_revisions else self.revisions
        if has_revisions and table == "reviews" and "round" not in rows:
            rows = rows.assign(round=(revisions + 1).astype("str"))
        elif has_revisions and table in ("submissions", "authorships"):
            rows = rows.assign(revision=revisions)
        if table != "reviews" and cells.columns.map(get_target_table).nunique() > 1:
            rows = rows.drop_duplicates()
        malformed_rows = self.sheet.malformed_rows if table == self.main_table else {}
        return TablePart(table, self.sheet.file, rows, self._get_part_headers(table), malformed_rows)

    def _get_part_headers(self, table: str) -> dict[str, str]:
        headers = {
            target.partition(".")[2]: header
            for target, header in self.headers.items()
            if get_target_table(target) == table
        }
        return headers | ({"submission_id": self.headers[self.key]} if self.key in self.headers else {})

    def _build_people_part(self, people: pd.DataFrame, is_from_byline: bool = False) -> TablePart:
        rows = people.dropna(subset="person_id").dropna(how="all", subset=["name", *CONTACT_ATTRIBUTES])
        rows = rows.dropna(axis=1, how="all").drop_duplicates()
        return TablePart("people", self.sheet.file, rows, is_from_byline=is_from_byline)


def _parse_revisions(submission_ids: pd.Series) -> pd.Series:
    """Return the revision number in each id, or 0."""
    revision_ids = submission_ids.where(submission_ids.str.match(_REVISION_ID))
    return revision_ids.str.replace(_REVISION_ID, r"\2\4", regex=True).fillna("0").astype(int)
