"""Extraction of table parts from a source: a directory, a file or an editorial system."""

from dataclasses import dataclass, field
from pathlib import Path

from db.errors import InputError
from etl.extract.files.sheets import Sheet, is_sheet_file, read_sheets
from etl.extract.mapping.columns import (
    AUTHOR_ID_TARGETS,
    check_duplicate_headers,
    check_required_columns,
    describe_undated_submissions,
    find_missing_columns,
    get_main_table,
    infer_column_mapping,
)
from etl.extract.mapping.import_options import ColumnMapping, ImportOptions
from etl.extract.mapping.parts import TablePart, convert_frames_to_parts
from etl.extract.mapping.table_splitter import split_sheets
from etl.extract.mapping.unused_columns import describe_unused_columns
from etl.extract.mapping.wide_layouts import drop_footer, expand_reviewer_lists, forward_fill_submissions
from etl.extract.published.reader import has_articles, list_top_level_documents, read_published_record
from etl.extract.systems.detection import is_database, read_system
from etl.messages import Message
from etl.parsing.headers import find_table_by_name
from etl.progress import track_progress


@dataclass
class Source:
    """Filled in by ``extract_parts``, so that a draft mapping can be written even after an error."""

    parts: list[TablePart] = field(default_factory=list)
    columns: dict[str, ColumnMapping] = field(default_factory=dict)  # File -> its column mapping.
    notes: list[str] = field(default_factory=list)
    # Warnings of unused columns that look like dates or decisions. They are reported before all else.
    overlooked: list[str] = field(default_factory=list)
    # Why a sheet that describes submissions supplied none. It is the cause if a first load has no other.
    undated_submissions: str | None = None
    has_only_author_names: bool = False  # Whether the authorships come from bylines without emails.
    # True for an editorial system's own records, whose lists are complete and whose nulls are intentional.
    live: bool = False
    is_database: bool = False  # Whether those records were read from its database, and not from an export.
    is_published: bool = False  # Whether the source is the published record, and not a log.
    # The columns, such as "people.email", that every part of their table has.
    common_columns: set[str] = field(default_factory=set)

    def extract_parts(self, location: str, options: ImportOptions) -> None:
        """Read the path or URL ``location`` into this object."""
        if "://" not in location and _is_published_record(path := Path(location).expanduser()):
            self.parts, self.notes = read_published_record(path)
            self.is_published = True
        elif (
            tables := read_system(location, time_zone=options.time_zone, encoding=options.encoding)
        ) is not None:
            self.parts, self.live = convert_frames_to_parts(tables), True
            self.is_database = is_database(location)
        elif "://" in location:
            raise InputError("The source is a URL, but not that of an editorial system that can be read.")
        else:
            self._split_sheets(self._read_files(Path(location).expanduser(), options), options)
        for table in {part.table for part in self.parts}:
            columns = set.intersection(*(set(part.cells) for part in self.parts if part.table == table))
            self.common_columns |= {f"{table}.{column}" for column in columns}

    def _split_sheets(self, sheets: list[Sheet], options: ImportOptions) -> None:
        """Select the sheets that hold tables, or else the largest, and append their parts."""
        named_tables = {find_table_by_name(sheet.name) for sheet in sheets} - {None}
        selected = []
        for sheet in sheets:
            user_mapping = options.find_mapping(sheet.cells.columns) or {}
            mapping = infer_column_mapping(sheet, user_mapping)
            if get_main_table(mapping) != "submissions" or find_missing_columns("submissions", mapping):
                self.undated_submissions = self.undated_submissions or describe_undated_submissions(sheet)
            if (
                len(sheets) == 1
                or user_mapping
                or find_table_by_name(sheet.name)
                or _is_additional_table(mapping, named_tables)
            ):
                selected.append((sheet, mapping, user_mapping))
            else:
                self.notes.append(
                    Message(
                        f"{sheet.file} was passed over. If it holds a table, name it after the table.",
                        f"已略过 {sheet.file}。如果其中是数据表，请以表名命名。",
                    )
                )
        if sheets and not selected:
            largest = max(sheets, key=lambda sheet: sheet.cells.size)
            selected = [(largest, infer_column_mapping(largest, {}), {})]
        self.columns |= {sheet.file: mapping for sheet, mapping, _ in selected}
        prepared = []
        for sheet, mapping, user_mapping in selected:
            if user_mapping and not any(mapping.values()):
                continue
            check_required_columns(sheet, mapping)
            check_duplicate_headers(sheet, mapping, user_mapping)
            self.overlooked += describe_unused_columns(sheet, mapping, user_mapping)
            if sheet.cells.empty and not sheet.malformed_rows:
                self.notes.append(
                    Message(
                        f"{sheet.file} has a header but no rows. Check that the export finished.",
                        f"{sheet.file} 只有表头，没有数据。请检查导出是否完成。",
                    )
                )
            sheet, mapping = expand_reviewer_lists(
                forward_fill_submissions(drop_footer(sheet), mapping), mapping
            )
            self.notes += sheet.notes
            prepared.append((sheet, mapping))
        self.parts += split_sheets(prepared, options.words)
        if any(
            part.table == "authorships" and part.has_rows and not part.is_from_byline for part in self.parts
        ):
            self.parts = [part for part in self.parts if not part.is_from_byline]
        targets = {target for mapping in self.columns.values() for target in mapping.values()}
        has_bylines = any(part.is_from_byline for part in self.parts)
        self.has_only_author_names = has_bylines and targets.isdisjoint(AUTHOR_ID_TARGETS)

    def _read_files(self, path: Path, options: ImportOptions) -> list[Sheet]:
        if not path.exists():
            raise InputError(f"There is no file or directory {path}. Nothing was loaded. Check the name.")
        files = [file for file in sorted(path.iterdir()) if _is_table_file(file)] if path.is_dir() else [path]
        for file in [file for file in files if _get_base_name(file) == "truth"]:
            files.remove(file)
            self.notes.append(
                Message(
                    f"{file.name} was passed over: it holds a simulation's answers, not labels.",
                    f"已略过 {file.name}：其中是模拟数据的答案，不是标注。",
                )
            )
        if not files:
            raise InputError(
                f"{path} holds no table to load. Give a directory with files such as submissions.csv and"
                " reviews.csv, one such file, or a workbook."
            )
        sheets = []
        for file in track_progress(files, "Reading"):
            file_sheets = read_sheets(file, options.encoding)
            if not file_sheets:
                self.notes.append(f"{file.name} is empty.")
            sheets += file_sheets
        return sheets


def _is_published_record(path: Path) -> bool:
    """Return whether to read ``path`` as articles. Beside tables, they must be the majority of its files."""
    table_files = [file for file in path.iterdir() if _is_table_file(file)] if path.is_dir() else []
    if not table_files:
        return path.exists() and has_articles(path)
    if any(find_table_by_name(_get_base_name(file)) for file in table_files):
        return False
    documents = list_top_level_documents(path)
    return len(documents) > len(table_files) and has_articles(path, documents)


def _get_base_name(file: Path) -> str:
    return file.name.partition(".")[0].lower()


def _is_table_file(file: Path) -> bool:
    """Return whether to read a directory entry. A .txt file is usually a note, unless named after a table."""
    return is_sheet_file(file) and (
        file.suffix.lower() != ".txt" or find_table_by_name(_get_base_name(file)) is not None
    )


def _is_additional_table(mapping: ColumnMapping, named_tables: set[str | None]) -> bool:
    """Return whether the headers define a table that no sheet is named after. Labels need a named sheet."""
    table = get_main_table(mapping)
    if table is None or table in (*named_tables, "labels"):
        return False
    return not find_missing_columns(table, mapping) and sum(map(bool, mapping.values())) > 1
