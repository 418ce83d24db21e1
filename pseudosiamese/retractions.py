"""Labels from the Retraction Watch database."""

from pathlib import Path

from db.engine import begin_write, open_database
from etl.extract.retraction_watch import read_notices
from etl.load.retraction_labels import RetractionImport, store_retraction_labels

__all__ = ["RetractionImport", "import_csv"]


def import_csv(file: str | Path, *, db: str | Path | None = None) -> RetractionImport:
    """Label the stored submissions that were retracted for a paper mill or manipulated peer review.

    Each label is dated by its notice. Other reasons, corrections and expressions of concern give no label.
    Nothing is fetched, and ``unload`` undoes the import.

    Args:
        file: The Retraction Watch CSV that Crossref publishes. It may be gzipped.
        db: An SQLAlchemy URL or an SQLite file.
    """
    engine = open_database(db, create=False)
    notices = read_notices(Path(file).expanduser())
    with begin_write(engine) as connection:
        return store_retraction_labels(connection, notices)
