import pytest

from pseudosiamese.simulation.publisher import draw_publisher
from tests.scoring.journal import Journal, create_database, score_database


@pytest.fixture
def journal(tmp_path):
    return Journal(tmp_path)


@pytest.fixture(scope="session")
def publisher():
    return draw_publisher(600, 2001, misconduct=0.12, complete=True)


@pytest.fixture(scope="session")
def database(publisher, tmp_path_factory):
    return create_database(tmp_path_factory.mktemp("publisher"), publisher.tables)


@pytest.fixture(scope="session")
def baseline_scores(database):
    return score_database(database)
