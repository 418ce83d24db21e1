from itertools import count
from textwrap import dedent

import pandas as pd
import pytest

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.editorial_log import read_log
from pseudosiamese.simulation.publisher import draw_publisher


class Desk:
    """A database, and a place to write the sources that are loaded into it."""

    def __init__(self, folder, db=None):
        self.folder, self.db, self._numbers = folder, db or folder / "log.db", count()

    def source(self, **tables):
        """A new folder. Each table is a frame, or the text of its CSV file."""
        folder = self.folder / f"source{next(self._numbers)}"
        folder.mkdir()
        for name, table in tables.items():
            text = dedent(table).lstrip() if isinstance(table, str) else table.to_csv(index=False)
            (folder / f"{name}.csv").write_bytes(text.encode())
        return folder

    def ingest(self, source, **options):
        return pseudosiamese.ingest(source, db=self.db, **options)

    def load(self, options=None, /, **tables):
        return self.ingest(self.source(**tables), **options or {})

    @property
    def log(self):
        with begin_read(open_database(self.db)) as connection:
            return read_log(connection)

    @property
    def scores(self):
        return pseudosiamese.score(db=self.db, all=True).table

    def cells(self, table, *columns):
        """The stored rows as tuples of text, with None for a blank."""
        rows = self.log[table][list(columns)].astype(object)
        return [tuple(None if pd.isna(cell) else _text(cell) for cell in row) for row in rows.to_numpy()]

    def column(self, table, column):
        return [cell for (cell,) in self.cells(table, column)]

    def assert_holds(self, log):
        for name, table in self.log.items():
            pd.testing.assert_frame_equal(table, log[name], obj=name)


def _text(cell):
    return str(cell).removesuffix(" 00:00:00")


@pytest.fixture(params=["sqlite", "postgresql"])
def any_db(request, tmp_path):
    """An empty database of each kind."""
    return tmp_path / "log.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(scope="session")
def new_desk(tmp_path_factory):
    return lambda db=None: Desk(tmp_path_factory.mktemp("desk"), db)


@pytest.fixture
def desk(new_desk):
    return new_desk()


@pytest.fixture
def any_desk(new_desk, any_db):
    return new_desk(any_db)


@pytest.fixture(scope="session")
def publisher():
    """The typed tables of a small simulated publisher."""
    return draw_publisher(120, 5, misconduct=0.1, complete=True).tables


@pytest.fixture(scope="session")
def clean_desk(new_desk, publisher):
    """The publisher, loaded at once from clean files."""
    desk = new_desk()
    desk.load(**publisher)
    return desk


@pytest.fixture(scope="session")
def publisher_log(clean_desk):
    return clean_desk.log


@pytest.fixture(scope="session")
def publisher_scores(clean_desk):
    return clean_desk.scores
