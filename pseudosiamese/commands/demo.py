"""The ``demo`` command: simulate, ingest and score a small publisher."""

from pathlib import Path
from tempfile import TemporaryDirectory

from db.engine import is_initialized, parse_database_url, redact_url
from db.errors import InputError
from pseudosiamese.commands.ingest import ingest
from pseudosiamese.commands.score import Screening, score
from pseudosiamese.simulation.files import simulate

DEMO_SUBMISSION_COUNT = 1200
DEMO_SEED = 7
DEMO_MISCONDUCT_RATE = 0.04  # Share of the submissions.


def demo(*, db: str | Path | None = None) -> Screening:
    """Simulate a publisher, load it and score it. Nothing is kept unless ``db`` names a new database."""
    if db is not None and is_initialized(db):
        raise InputError(
            f"The database {redact_url(parse_database_url(db))} is in use, and simulated submissions must "
            "not be mixed with a real log. Pass a new database as --db."
        )
    with TemporaryDirectory() as directory:
        source, db = Path(directory, "log"), db or Path(directory, "demo.db")
        simulate(
            source, DEMO_SUBMISSION_COUNT, seed=DEMO_SEED, misconduct=DEMO_MISCONDUCT_RATE, complete=True
        )
        ingest(source, db=db)
        return score(db=db)
