"""The ``models`` command: the stored versions, and going back to one."""

from pathlib import Path

import pandas as pd

from db.engine import begin_read, begin_write, open_database
from db.errors import InputError
from db.repositories.models import read_models, set_current_model
from pseudosiamese.model.current import load_starter_model


def models(*, db: str | Path | None = None, use: str | None = None) -> pd.DataFrame:
    """The model versions, oldest first. ``use`` names one, or "starter", to score with from now on."""
    engine, starter = open_database(db, create=False), load_starter_model().version
    with (begin_read if use is None else begin_write)(engine) as connection:
        if use is not None:
            versions = ["starter", *(row.version for row in read_models(connection))]
            if use not in (starter, *versions):
                raise InputError(f"There is no model '{use}'. Use one of: {', '.join(versions)}.")
            set_current_model(connection, use)
        stored = read_models(connection)
    rows = [(starter, not any(row.current for row in stored), None, 0, "", "Ships with the package.")]
    for version, created_at, current, report in stored:
        note = f"Against {report['compared_with']}: {report['why']}"
        rows.append((version, current, created_at, len(report["labels"]), ";".join(report["left_out"]), note))
    return pd.DataFrame(rows, columns=["version", "in_use", "created_at", "labels", "left_out", "note"])
