"""The ``check`` command: score a source as if it were loaded, or vet people. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine

from db.engine import begin_read, is_initialized, open_database
from db.errors import DatabaseUnavailableError, InputError
from db.ids import SYSTEM_SEPARATOR, strip_system_prefix
from db.repositories.columnar_cache import read_log_revision
from etl.extract.mapping.import_options import ImportOptions
from etl.load.loader import Load, PendingLoad, plan_load
from etl.load.preview import preview_load
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.commands.ingest import PreparedSource, prepare_source, resolve_import_options
from pseudosiamese.commands.score import Screening, score_snapshot
from pseudosiamese.review.errors import NotFoundError
from pseudosiamese.review.overview.portfolio import OverviewCache
from pseudosiamese.review.permissions import open_read_context
from pseudosiamese.review.service import ReviewService
from pseudosiamese.review.vetting.assessment import Vetting, vet_people
from pseudosiamese.scoring.snapshot_loader import build_trial_snapshot

NO_DATABASE_WARNING = "There is no database at --db, so the source was compared only with itself."


@dataclass(frozen=True, kw_only=True)
class SourceCheck(Screening):
    """The scores of a source's submissions. ``load`` is the report of a dry run of ``ingest``."""

    load: Load


def check(
    source: str | Path | None = None,
    *,
    db: str | Path | None = None,
    submission: str | None = None,
    reviewer: str | Sequence[str] = (),
    person: str | None = None,
    system: str | None = None,
    mapping: str | Path | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    language: str = "en",
) -> SourceCheck | Vetting:
    """Score every submission in ``source`` as if it were loaded, or vet people. The database is not changed.

    Give ``source``, with the options of ``ingest``; or ``submission`` and one or more ``reviewer``; or
    ``person``. A person is an email, an ORCID, an id, an unambiguous name, or "Name (Affiliation) <email>".
    """
    reviewers = [reviewer] if isinstance(reviewer, str) else list(reviewer)
    modes = source is not None, bool(submission or reviewers), person is not None
    if sum(modes) != 1 or bool(submission) != bool(reviewers):
        raise InputError("Give one of: SOURCE; --submission ID with --reviewer EMAIL; --person VALUE.")
    if source is None:
        stored_id = system + SYSTEM_SEPARATOR + submission if system and submission else submission
        return _vet_people(db, reviewers or [person or ""], stored_id, language)
    options = resolve_import_options(db, system, mapping, ImportOptions(time_zone, date_order, encoding))
    prepared, has_database = prepare_source(str(source), options, system), is_initialized(db)
    with TemporaryDirectory() as temporary_directory:
        engine = open_database(db if has_database else Path(temporary_directory, "empty.db"))
        pending, snapshot = preview_source(engine, prepared)
        screening = score_snapshot(snapshot, engine, all=True, submission_ids=pending.submission_ids)
    warnings = (*pending.report.warnings, *([] if has_database else [NO_DATABASE_WARNING]))
    return SourceCheck(**vars(screening), load=replace(pending.report, warnings=warnings))


def preview_source(engine: Engine, prepared: PreparedSource) -> tuple[PendingLoad, Snapshot]:
    """Plan the load of a source, and return it with the snapshot that would follow it."""
    source, _, _, system, clean = prepared
    if isinstance(clean, str):
        raise InputError(clean)
    with begin_read(engine) as connection:
        pending = plan_load(connection, source, clean, system=system, dry_run=True, overwrite=False)
        log = preview_load(connection, pending, EditorialLog.load_from_database(engine))
    with begin_read(engine) as connection:
        if read_log_revision(connection) != pending.revision:
            raise DatabaseUnavailableError("The log changed while it was being read. Run the command again.")
    return pending, build_trial_snapshot(engine, log)


def _vet_people(
    db: str | Path | None, values: list[str], submission_id: str | None, language: str
) -> Vetting:
    with open_read_context(ReviewService(open_database(db, create=False)), language=language) as context:
        try:
            return vet_people(context, OverviewCache(), values, submission_id)
        except NotFoundError as error:
            (value,) = error.args
            if value == submission_id:
                raise InputError(
                    f"There is no submission '{strip_system_prefix(value)}'. Load it first."
                ) from None
            raise InputError(f"Nobody in the log has the id or name '{value}'. Give an email.") from None
