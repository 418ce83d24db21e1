import threading
from itertools import count

import pytest

import pseudosiamese
from db.engine import begin_read, open_database
from db.repositories.editorial_log import read_log
from tests.systems.publisher import TIME_ZONE
from tests.systems.sources.openreview import TOKEN, FakeOpenReviewServer
from tests.systems.sources.writers import write_database


@pytest.fixture(autouse=True)
def openreview_server(monkeypatch):
    """Point OPENREVIEW_BASEURL at a fake server on loopback, for every test."""
    with FakeOpenReviewServer() as server:
        monkeypatch.setenv("OPENREVIEW_BASEURL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENREVIEW_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("OPENREVIEW_USERNAME", "OPENREVIEW_PASSWORD"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def load_log(tmp_path_factory):
    """Return a function that ingests sources in order into a new database, and returns the stored tables.

    A dictionary as a source holds the tables of an editorial system's database.
    """
    directory, counter = tmp_path_factory.mktemp("loads"), count()

    def ingest_sources(*sources, db=None):
        db = db or directory / f"log{next(counter)}.db"
        for source in sources:
            if isinstance(source, dict):
                source = write_database(f"sqlite:///{directory}/site{next(counter)}.db", source)
            pseudosiamese.ingest(source, db=db, time_zone=TIME_ZONE)
        with begin_read(open_database(db)) as connection:
            return read_log(connection)

    return ingest_sources
