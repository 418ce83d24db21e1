"""``check`` of uploaded files, for one account: only its journals, and nothing about its holder."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from db.errors import InputError
from db.ids import strip_system_prefix
from db.repositories.editorial_log import is_in
from db.repositories.loads import read_import_options
from db.repositories.records import read_submissions
from etl.extract.mapping.import_options import ImportOptions
from etl.identity.names import NameIndex, split_bylines
from etl.load.loader import PendingLoad
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.commands.check import preview_source
from pseudosiamese.commands.ingest import prepare_source
from pseudosiamese.commands.score import score_snapshot
from pseudosiamese.review.auth.conflicts_of_interest import HANDLING_EDITOR, find_implicated_people
from pseudosiamese.review.cases.reasons import Person, Reason, Submission, build_reasons
from pseudosiamese.review.errors import InvalidActionError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.service import convert_rows_to_dicts
from pseudosiamese.scoring.findings import convert_to_findings

MAX_UPLOADED_SUBMISSIONS = 1000
MAX_FILE_NAME_LENGTH = 60  # Characters, of which the last are kept.


@dataclass(frozen=True)
class CheckedSubmission:
    submission: Submission
    score: float
    flagged: bool
    kind: str | None
    reasons: list[Reason]


@dataclass(frozen=True)
class UploadCheck:
    submissions: list[CheckedSubmission]  # Highest score first.
    withheld_count: int  # Of other journals, or in conflict with the account's holder.
    problems: list[str]  # The rows and cells that could not be used.


def check_upload(
    context: RequestContext, files: Mapping[str, bytes], system: str | None = None
) -> UploadCheck:
    """Score the submissions in ``files``, contents by file name, as if they were loaded into ``system``."""
    pending, snapshot = _preview_files(context, files, system)
    table = snapshot.tables_without_text["submissions"]
    table = table[is_in(table["submission_id"], pending.submission_ids)]
    if not 1 <= len(table) <= MAX_UPLOADED_SUBMISSIONS:
        raise InvalidActionError(N_("The files must hold from one to a thousand usable submissions."))
    result = score_snapshot(
        snapshot, context.connection.engine, all=True, submission_ids=pending.submission_ids
    ).result
    rows = table.join(result.scores[["score", "flagged", "kind"]])
    rows = rows.sort_values("score", ascending=False, kind="stable")
    findings = convert_to_findings(result.findings)
    new_people = pending.plan.changes["people"].new
    own_ids = _find_own_ids(context, new_people)
    records = convert_rows_to_dicts(
        rows[_match_visible_rows(context, snapshot, rows, own_ids)].set_index("submission_id")
    )
    for key, row in list(records.items()):
        implicated = find_implicated_people(findings.get(key, []), row["kind"])
        if implicated & own_ids or (HANDLING_EDITOR in implicated and row["editor_id"] in own_ids):
            del records[key]
    fields = "title", "journal", "section", "submitted_at", "decision"
    submissions = {
        key: Submission(key, strip_system_prefix(key), *(row[name] for name in fields))
        for key, row in records.items()
    }
    reasons = build_reasons(
        context,
        {key: findings.get(key, []) for key in records},
        supplied_people=_list_supplied_people(new_people),
        supplied_submissions=submissions,
    )
    problems = pending.report.problems.fillna({"column": ""})
    return UploadCheck(
        [
            CheckedSubmission(submissions[key], row["score"], row["flagged"], row["kind"], reasons[key])
            for key, row in records.items()
        ],
        len(table) - len(records),
        [f"{row.file}, {row.row}, {row.column}: {row.reason}" for row in problems.itertuples()],
    )


def _preview_files(
    context: RequestContext, files: Mapping[str, bytes], system: str | None
) -> tuple[PendingLoad, Snapshot]:
    options = ImportOptions(**read_import_options(context.connection, system))
    with TemporaryDirectory() as directory:
        paths = [
            Path(directory, re.sub(r"[^\w .-]|^[. ]*$", "_", name)[-MAX_FILE_NAME_LENGTH:]) for name in files
        ]
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content)
        try:
            prepared = prepare_source(str(paths[0]) if len(paths) == 1 else directory, options, system)
            return preview_source(context.connection.engine, prepared)
        except InputError as error:
            # A conflict with the stored log is described by the ids in the files, and by no stored value.
            raise InvalidActionError(str(error).replace(f"{directory}/", "").replace(directory, "")) from None


def _find_own_ids(context: RequestContext, new_people: pd.DataFrame) -> set[str]:
    """Return the stored and the uploaded ids that may be those of the account's holder."""
    known_as = list(context.account.known_as)
    is_own = new_people["email"].isin([value.lower() for value in known_as])
    is_own |= NameIndex(new_people["name"]).find_equal(known_as)
    return {*context.conflicts.person_ids, *known_as, *new_people["person_id"][is_own]}


def _match_visible_rows(
    context: RequestContext, snapshot: Snapshot, rows: pd.DataFrame, own_ids: set[str]
) -> pd.Series:
    """Return a mask of the ``rows`` that the account may see, both as uploaded and as they are stored."""
    ids, tables = rows["submission_id"], snapshot.tables_without_text
    hidden_ids = (
        read_submissions(context.connection, ids).keys() - context.read_visible_submissions(ids).keys()
    )
    for name, column in (
        ("authorships", "person_id"),
        ("reviews", "reviewer_id"),
        ("submissions", "submitter_id"),
    ):
        hidden_ids.update(tables[name]["submission_id"][tables[name][column].isin(own_ids)])
    bylines = split_bylines(rows.set_index("submission_id")["authors"].dropna())
    is_own_name = NameIndex(bylines).find_compatible(list(context.account.known_as))
    hidden_ids.update(bylines.index[is_own_name.to_numpy()])
    journals = context.account.journals
    return ~ids.isin(hidden_ids) & (journals is None or rows["journal"].isin(journals))


def _list_supplied_people(new_people: pd.DataFrame) -> dict[str, Person]:
    """Return the people whom the upload introduces. The database has no name for them."""
    names = new_people["name"].set_axis(new_people["person_id"]).dropna()
    return {key: Person(key, strip_system_prefix(key), name) for key, name in names.items()}
