"""The reader on PKP's test sites: whole databases as OJS wrote them, with about 20 synthetic submissions."""

import gzip
import re
import subprocess

import pandas as pd
import pytest

from etl.extract.systems.detection import read_system
from tests.servers import create_test_database, find_program

pytestmark = pytest.mark.slow

# Commands that need an existing schema or role, or a newer server or client.
SKIPPED_COMMANDS = re.compile(
    rb"^(DROP |ALTER .* (DROP|OWNER TO) |\\(un)?restrict |SET transaction_timeout ).*$", re.MULTILINE
)


def restore_dump(shared_data, name, url):
    dump = gzip.decompress((shared_data / "exports" / "ojs" / f"ojs-{name}.sql.gz").read_bytes())
    if url.get_backend_name() == "postgresql":
        dump = SKIPPED_COMMANDS.sub(b"", dump)
        address = url.set(drivername="postgresql").render_as_string(hide_password=False)
        command = [
            find_program("psql"),
            "--no-psqlrc",
            "--single-transaction",
            "--set=ON_ERROR_STOP=1",
            address,
        ]
    else:
        options = [
            f"--host={url.host}",
            f"--port={url.port}",
            f"--user={url.username}",
            f"--password={url.password}",
        ]
        command = [find_program("mariadb"), "--no-defaults", *options, url.database]
    subprocess.run(command, input=dump, stdout=subprocess.DEVNULL, check=True)
    return url.render_as_string(hide_password=False)


@pytest.mark.parametrize(
    ("name", "options", "review_count"),
    [
        ("3.3-postgresql", "", 27),
        ("3.4-postgresql", "ENCODING 'SQL_ASCII' TEMPLATE template0", 27),
        ("3.5-postgresql", "", 36),
        ("3.5-mariadb", "CHARACTER SET utf8mb4", 36),
    ],
    ids=["3.3", "3.4-sql-ascii", "3.5", "3.5-mariadb"],
)
def test_ojs_reads_real_dump(shared_data, load_log, request, tmp_path, capsys, name, options, review_count):
    server = request.getfixturevalue("mariadb_server" if "mariadb" in name else "postgres_server")
    url = restore_dump(shared_data, name, create_test_database(server, options))
    log = load_log(url, db=tmp_path / "log.db")
    assert not re.search("may not read|doubly encoded", capsys.readouterr().err)

    submissions = log["submissions"].set_index("submission_id")
    names = log["people"].set_index("person_id")["name"]
    assert set(submissions["journal"]) == {"publicknowledge"}
    assert submissions["decision"].value_counts().to_dict() == {"accept": 8, "revise": 1, "reject": 1}
    assert submissions["decided_at"].count() == 10
    assert submissions["published_at"].count() == 2
    assert submissions[["title", "abstract", "section", "submitter_id"]].notna().all(axis=None)
    assert set(log["authorships"]["submission_id"]) == set(submissions.index)
    # A recommend-only editor has recommended accepting submission 2.
    assert list(names[submissions.loc[["1", "2"], "editor_id"]]) == ["Daniel Barnes", "Minoti Inoue"]
    assert "Universidad Nacional Autónoma de México" in set(log["people"]["affiliation"])

    completed = log["reviews"].dropna(subset="completed_at")
    assert (len(log["reviews"]), len(completed)) == (review_count, 6)
    assert log["reviews"]["review_id"].nunique() == review_count
    assert set(submissions.query("section == 'Reviews'")["article_type"]) == {"Review Article"}
    assert completed[["invited_at", "recommendation", "text"]].notna().all(axis=None)
    assert log["events"]["action"].eq("submit").sum() == len(submissions)
    assert log["events"]["ip"].isna().all()  # Every session is from one address.
    assert len(read_system(url, time_zone="UTC")["events"]) == len(read_system(url, time_zone=None)["events"])

    for table, rows in load_log(url, db=tmp_path / "log.db").items():
        pd.testing.assert_frame_equal(rows, log[table], obj=table)
