import shutil
from functools import partial

import pytest
from argon2 import PasswordHasher, profiles

import pseudosiamese
from db.engine import open_database
from pseudosiamese.review.auth import credentials
from pseudosiamese.review.service import ReviewService
from pseudosiamese.web.app import create_app
from tests.review.clients import EditorClient
from tests.review.publisher import Publisher


@pytest.fixture(autouse=True)
def fast_password_hasher(monkeypatch):
    monkeypatch.setattr(credentials, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(scope="session")
def initial_database(tmp_path_factory):
    """The path of a database after one nightly run."""
    directory = tmp_path_factory.mktemp("initial-database")
    pseudosiamese.nightly(
        Publisher().write_export(directory / "log"), db=directory / "review.db", out=directory / "digests"
    )
    shutil.rmtree(directory / "digests")
    return directory / "review.db"


@pytest.fixture
def db(request, initial_database, tmp_path):
    """A copy of ``initial_database``: SQLite, unless the test uses ``on_both_databases``."""
    if getattr(request, "param", None) == "postgresql":
        url = request.getfixturevalue("postgres_url")
        pseudosiamese.restore(initial_database, db=url)
        return url
    return shutil.copy(initial_database, tmp_path / "review.db")


@pytest.fixture
def publisher():
    return Publisher()


@pytest.fixture
def run_nightly(db, publisher, tmp_path):
    """A function that exports the publisher's current rows and calls ``nightly`` on them."""

    def export_and_run(**options):
        return pseudosiamese.nightly(
            publisher.write_export(tmp_path / "log"), db=db, out=tmp_path / "digests", **options
        )

    return export_and_run


@pytest.fixture
def app(db):
    return create_app(ReviewService(open_database(db)))


@pytest.fixture
def create_editor(app):
    return partial(EditorClient, app)


@pytest.fixture
def editor(create_editor):
    return create_editor("boss@example.org", name="Bo Boss", administrator=True)
