"""Conversion of retraction notices to the labels of the stored submissions that they name."""

from dataclasses import asdict, dataclass

import pandas as pd
from sqlalchemy import Connection, delete, select

from db.bulk.frames import build_in_clause, read_frame, upsert_frame
from db.clock import get_utc_now
from db.errors import InputError
from db.ids import strip_system_prefixes
from db.repositories import loads
from db.repositories.columnar_cache import increment_log_revision
from db.repositories.editorial_log import cast_table, is_in
from db.repositories.published_record import read_submissions_by_doi
from db.repositories.undo_records import UndoRecorder
from db.tables.editorial_log import labels
from db.tables.published_record import retractions
from etl.load.diff import RowCounts, build_changes, delete_submission_rows, diff_table
from etl.load.pairing import get_row_matcher

# The system under which an import is listed among the loads. ``--system`` cannot take this value.
LOAD_SYSTEM = "(retractions)"


@dataclass(frozen=True)
class RetractionImport:
    """What ``retractions.import_csv`` did."""

    notice_count: int  # Rows in the file.
    unusable_count: int  # Rows without a readable DOI or date.
    matched_count: int  # Stored submissions that have a notice of any kind.
    labels: pd.DataFrame  # submission_id, label, kind and labelled_at of each label that the file gives.
    counts: RowCounts  # Of those labels.
    removed_ids: list[str]  # Submissions whose label from an earlier import the file no longer supports.
    conflicting_ids: list[str]  # Retracted submissions that keep the user's own label "clean".


def store_retraction_labels(connection: Connection, notices: pd.DataFrame) -> RetractionImport:
    """Label the submissions retracted for a mill or manipulated review. The user's own labels are kept."""
    submissions = read_submissions_by_doi(connection)
    if submissions.empty:
        raise InputError(
            "No stored submission has a DOI, so no notice can be matched. Nothing was imported. Load the"
            " published record, or a log with the column 'doi', first."
        )
    usable = notices.dropna(subset=["doi", "noticed_at"])
    matched = submissions.assign(doi=submissions["doi_key"])[["submission_id", "doi"]]
    matched = matched[is_in(matched["doi"], usable["doi"])]
    standing = _select_standing_retractions(usable[is_in(usable["doi"], matched["doi"])])
    previous = read_frame(
        connection, select(retractions).where(build_in_clause(connection, retractions.c.doi, matched["doi"]))
    )
    stored = read_frame(
        connection,
        select(labels).where(build_in_clause(connection, labels.c.submission_id, matched["submission_id"])),
    )
    imported_ids = stored.merge(_build_labels(matched, previous))["submission_id"]
    own = stored[~is_in(stored["submission_id"], imported_ids)]
    incoming = _build_labels(matched, standing)
    conflicting = own[(own["label"] != "misconduct") & is_in(own["submission_id"], incoming["submission_id"])]
    incoming = incoming[~is_in(incoming["submission_id"], own["submission_id"])]
    removed = stored[
        is_in(stored["submission_id"], imported_ids)
        & ~is_in(stored["submission_id"], incoming["submission_id"])
    ]
    diff = diff_table(connection, "labels", incoming, get_row_matcher("labels"))
    changes = build_changes(diff, diff.incoming)
    if changes.counts.added or changes.counts.updated or len(removed):
        undo = UndoRecorder(connection, LOAD_SYSTEM)
        delete_submission_rows(connection, undo, "labels", removed)
        changes.write_rows(connection, undo)
        labelled_dois = matched["doi"][is_in(matched["submission_id"], incoming["submission_id"])]
        current = standing[is_in(standing["doi"], labelled_dois)]
        undo.record_replacement(retractions, previous)
        connection.execute(
            delete(retractions).where(build_in_clause(connection, retractions.c.doi, previous["doi"]))
        )
        undo.record_insert(retractions, current, "doi")
        upsert_frame(connection, retractions, current)
        populated_columns = loads.read_populated_columns(connection) | {f"labels.{name}" for name in incoming}
        load_id = loads.record_load(
            connection,
            LOAD_SYSTEM,
            loaded_at=get_utc_now(),
            counts={"labels": asdict(changes.counts)},
            filled=sorted(populated_columns),
        )
        undo.save_records(load_id)
        increment_log_revision(connection)
    return RetractionImport(
        notice_count=len(notices),
        unusable_count=len(notices) - len(usable),
        matched_count=len(matched),
        labels=incoming.assign(submission_id=strip_system_prefixes(incoming["submission_id"])).reset_index(
            drop=True
        ),
        counts=changes.counts,
        removed_ids=sorted(strip_system_prefixes(removed["submission_id"])),
        conflicting_ids=sorted(strip_system_prefixes(conflicting["submission_id"])),
    )


def _select_standing_retractions(notices: pd.DataFrame) -> pd.DataFrame:
    """Return, per DOI, the earliest retraction that has a ``kind`` and that no reinstatement follows."""
    reinstated_at = (
        notices["noticed_at"]
        .where(notices["nature"] == "reinstatement")
        .groupby(notices["doi"])
        .transform("max")
    )
    is_standing = (
        (notices["nature"] == "retraction")
        & notices["kind"].notna()
        & ~(reinstated_at >= notices["noticed_at"])
    )
    earliest = notices[is_standing].sort_values(["noticed_at", "kind"]).drop_duplicates("doi")
    return earliest.rename(columns={"noticed_at": "retracted_at"})[["doi", "kind", "retracted_at"]]


def _build_labels(submissions: pd.DataFrame, retraction_rows: pd.DataFrame) -> pd.DataFrame:
    rows = submissions.merge(retraction_rows, on="doi").rename(columns={"retracted_at": "labelled_at"})
    return cast_table("labels", rows.assign(label="misconduct"))
