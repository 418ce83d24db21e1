"""The public `simulate` function, which writes a synthetic publisher as CSV files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from db.errors import InputError
from etl.progress import track_progress

from .publisher import Publisher, draw_publisher

TABLE_NAMES = ("truth", "submissions", "people", "authorships", "reviews", "events", "labels")
# Lists the SHA-256 of each file written, so that a later run replaces only those files.
MANIFEST_NAME = ".simulated"


def simulate(
    directory: str | Path,
    submissions: int | None = None,
    seed: int = 0,
    *,
    misconduct: float | None = None,
    complete: bool = False,
    texts: Sequence[str | Path] = (),
) -> Publisher:
    """Write the input tables of a synthetic publisher and `truth.csv` to `directory`, and return them.

    `seed` determines the publisher, including the number of `submissions` and the share of `misconduct`
    where those are None. `complete` exports the same publisher with every table and column, times of day
    and all reviewer ids. `texts` are tables of real text, with `title` and `abstract` columns for
    submissions or `text` for reports. Only unmodified files of an earlier simulation are replaced.
    """
    directory = Path(directory)
    previous_files = _find_replaceable_files(directory)
    publisher = draw_publisher(
        submissions, seed, misconduct=misconduct, complete=complete, texts=[Path(path) for path in texts]
    )
    directory.mkdir(parents=True, exist_ok=True)
    for path in previous_files:
        path.unlink()
    with (directory / MANIFEST_NAME).open("w") as manifest:
        for name, table in track_progress((publisher.tables | {"truth": publisher.truth}).items(), "Writing"):
            path = directory / f"{name}.csv"
            table.to_csv(path, index=False, lineterminator="\n")
            print(_hash_file(path), file=manifest)
    return publisher


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _find_replaceable_files(directory: Path) -> list[Path]:
    """Return the table files in `directory`. Raise if the manifest does not list one of them."""
    if directory.is_file():
        raise InputError(f"{directory} is a file. Pass a new or empty directory.")
    manifest = directory / MANIFEST_NAME
    hashes = manifest.read_text().split() if manifest.is_file() else []
    paths = sorted(path for path in directory.glob("*") if path.name.lower().split(".")[0] in TABLE_NAMES)
    for path in paths:
        if not path.is_file() or _hash_file(path) not in hashes:
            raise InputError(
                f"{path} was not written by simulate, or has changed since. Nothing was overwritten. "
                "Pass a new or empty directory."
            )
    return paths
