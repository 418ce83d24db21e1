import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
pytest_plugins = ["tests.servers"]
SLOW_FIXTURES = {"postgres_server", "mariadb_server", "shared_data", "cli"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything a test needs is installed, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow the tests that need a database server, the public data sets or a subprocess."""
    for item in items:
        # A parameter selects a server at run time, so that server is not among the fixture names.
        if SLOW_FIXTURES.intersection(item.fixturenames) or re.search("postgres|mariadb", item.name):
            item.add_marker(pytest.mark.slow)


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of test ids: an archive holds the time, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public data sets beside the checkout."""
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("../shared/data is absent")
    return directory


@pytest.fixture
def cli(tmp_path):
    """Run the command line in a temporary directory."""

    def run_command(*arguments):
        command = [sys.executable, "-m", "pseudosiamese", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run_command
