"""Under a memory limit, oversized input is rejected and large valid input is loaded."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

pytestmark = pytest.mark.slow

HEADER = "submission_id,submitted_at,title\n"
MEMORY_LIMIT_BYTES = 2**30


def run_with_memory_limit(desk, *arguments, limit_bytes=MEMORY_LIMIT_BYTES):
    """Run the CLI in a subprocess, with the system allocator: Arrow's reserves far more than it uses."""
    code = f"""import os, resource; resource.setrlimit(resource.RLIMIT_DATA, ({limit_bytes}, {limit_bytes}))
os.environ.update(ARROW_DEFAULT_MEMORY_POOL="system", OMP_NUM_THREADS="1")
from pseudosiamese.cli import main; main()"""
    command = [sys.executable, "-c", code, *arguments, "--db", desk.db]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def write_long_cell(file):
    file.write_text(f"{HEADER}A,2024-01-01,{'x' * 40_000_000}\n")


def write_oversized_gzip(file):
    file.write_bytes(gzip.compress(b"A,2024-01-01,x\n" * 2**20) * 200)


def write_oversized_workbook(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/worksheets/sheet1.xml", b" " * 2**27)


def write_sparse_workbook(file):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "submission_id", "stray"
    workbook.save(file)


def write_repeated_long_cell(file):
    titles = pa.DictionaryArray.from_arrays([0] * 10_000, ["x" * 900_000])
    parquet.write_table(pa.table({"title": titles}), file, store_schema=False, write_statistics=False)


def write_too_many_authors(file):
    file.write_text(f"submission_id,submitted_at,authors\nA,2024-01-01,{'Ann; ' * 20_001}\n")


@pytest.mark.parametrize(
    ("write_file", "extension", "message"),
    [
        (write_long_cell, "csv", "over the limit of 1,000,000"),
        (write_oversized_gzip, "csv.gz", "MiB unpacked"),
        (write_oversized_workbook, "xlsx", "MiB unpacked"),
        (write_sparse_workbook, "xlsx", "1,048,576 rows by 16,384 columns"),
        (write_repeated_long_cell, "parquet", "MiB unpacked"),
        (write_too_many_authors, "csv", "over the limit of 20,000"),
    ],
)
def test_input_over_limit_prints_one_error_line(desk, write_file, extension, message):
    write_file(file := desk.folder / f"submissions.{extension}")
    result = run_with_memory_limit(desk, "ingest", file)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
    assert message in result.stderr
    assert not desk.db.exists()


def test_ingest_reloads_5000_authors_and_50000_accounts_on_one_ip_address(desk):
    person_ids = [f"p{number}" for number in range(50_000)]
    authorships = pd.DataFrame({"submission_id": "A", "person_id": person_ids[:5_000]})
    logins = pd.DataFrame({"person_id": person_ids, "at": "2024-01-01", "action": "login", "ip": "192.0.2.1"})
    events = pd.concat([logins, logins.assign(person_id="robot", submission_id=person_ids)])
    desk.load(submissions=HEADER + "A,2024-01-01,x\n", authorships=authorships, events=events)
    updated_source = desk.source(
        submissions=HEADER + "A,2024-01-01,x\n", authorships=authorships, events=events.assign(device="d")
    )
    assert run_with_memory_limit(desk, "ingest", updated_source).returncode == 0
    assert len(desk.log["authorships"]) == 5_000
    assert desk.log["events"]["device"].tolist() == ["d"] * 100_000


def test_score_handles_5000_authors_and_50000_accounts_on_one_ip_address(desk, publisher):
    """Models a consortium's submissions, and a campus whose users all share one IP address."""
    person_ids = pd.Series([f"member{number}" for number in range(50_000)])
    submission_ids = publisher["submissions"]["submission_id"][[40, 80, 110]]
    people = pd.DataFrame(
        {"person_id": person_ids, "name": "Ann " + person_ids, "email": person_ids + "@lab.example"}
    )
    authorships = submission_ids.to_frame().merge(people[["person_id"]][:5_000], how="cross")
    login_time = publisher["submissions"]["submitted_at"][80]
    logins = pd.DataFrame({"person_id": person_ids, "at": login_time, "action": "login", "ip": "192.0.2.1"})
    extra_rows = {"people": people, "authorships": authorships, "events": logins}
    desk.load(**{name: pd.concat([rows, extra_rows.get(name)]) for name, rows in publisher.items()})
    result = run_with_memory_limit(
        desk, "score", "--all", "--out", desk.folder / "scores.csv", limit_bytes=3 * MEMORY_LIMIT_BYTES
    )
    assert result.returncode == 0, result.stderr
    assert pd.read_csv(desk.folder / "scores.csv")["score"].count() == len(publisher["submissions"])
