"""Real PostgreSQL and MariaDB servers, started on loopback for the tests that ask for a database."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import OperationalError

PASSWORD = "tests-only-password"


def find_program(name):
    directories = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, directories)]))
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def create_server_directory():
    """Yield a temporary directory and the subprocess options for it. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix="pseudosiamese-") as directory:
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(directory, user)
        with Path(directory, "output").open("w") as output:
            yield Path(directory), {"user": user, "cwd": directory, "stdout": output, "stderr": output}


@contextmanager
def run_server(command, url, directory, run_options, stop_signal):
    engine = create_engine(url, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with subprocess.Popen(command, **run_options) as server:
        try:
            for _ in range(1200):
                try:
                    engine.connect().close()
                    break
                except OperationalError:
                    assert server.poll() is None, (directory / "output").read_text()
                    time.sleep(0.1)
            yield engine
        finally:
            server.send_signal(stop_signal)


def create_test_database(server, options=""):
    name = f"test_{uuid.uuid4().hex}"
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} {options}")
    return server.url.set(database=name)


@pytest.fixture(scope="session")
def postgres_server():
    initdb, postgres, port = find_program("initdb"), find_program("postgres"), find_free_port()
    with create_server_directory() as (directory, run_options):
        (directory / "password").write_text(PASSWORD)
        (directory / "password").chmod(0o644)
        settings = ["-U", "tester", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale"]
        subprocess.run([initdb, "-D", "data", "--no-sync", *settings], check=True, **run_options)
        command = [postgres, "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        url = f"postgresql+psycopg://tester:{PASSWORD}@127.0.0.1:{port}/postgres"
        with run_server(command, url, directory, run_options, signal.SIGQUIT) as server:
            yield server


@pytest.fixture(scope="session")
def mariadb_server():
    install, mariadbd, port = find_program("mariadb-install-db"), find_program("mariadbd"), find_free_port()
    with create_server_directory() as (directory, run_options):
        settings = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=8M"]
        subprocess.run([install, *settings, "--skip-test-db"], check=True, **run_options)
        (directory / "init.sql").write_text(
            f"GRANT ALL ON *.* TO 'tester'@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )
        (directory / "init.sql").chmod(0o644)
        command = [
            mariadbd,
            *settings,
            f"--init-file={directory}/init.sql",
            f"--socket={directory}/socket",
            f"--port={port}",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        url = f"mysql+pymysql://tester:{PASSWORD}@127.0.0.1:{port}/mysql"
        with run_server(command, url, directory, run_options, signal.SIGKILL) as server:
            yield server


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty PostgreSQL database."""
    return create_test_database(postgres_server).render_as_string(hide_password=False)


@pytest.fixture
def mariadb_url(mariadb_server):
    """The URL of an empty MariaDB database."""
    return create_test_database(mariadb_server, "CHARACTER SET utf8mb4").render_as_string(hide_password=False)
