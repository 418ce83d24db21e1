"""The watch list: what matches, whom a confirmed case adds, who may read an entry, and erasure."""

import sqlite3
from datetime import timedelta
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import pseudosiamese
from db.engine import begin_read
from db.repositories.case_history import read_verdict_labels
from db.repositories.scores import Finding
from etl.signals import SIGNALS
from pseudosiamese import InputError, watch
from pseudosiamese.cli import app as command_line
from pseudosiamese.review.cases import responsibility
from pseudosiamese.review.policies.rules import HARD_FACT_SIGNALS
from tests.review.clients import on_both_databases
from tests.review.publisher import BETA_MARKER, BETA_SELF_REVIEWED, SELF_REVIEWED, TODAY

pytestmark = pytest.mark.slow

ORCID = "0000-0002-9079-593X"


def score_export(db, publisher, tmp_path, **options):
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    return pseudosiamese.score(db=db, all=True, **options).table.set_index("submission_id")


def list_values(db):
    return sorted(entry.value for entry in watch.list(db=db))


@on_both_databases
def test_later_matches_are_flagged_in_every_role(db, publisher, tmp_path):
    for value in ("Broker@Example.org", f"https://orcid.org/{ORCID}", "mill.example", "doi:10.1234/AB(1)"):
        watch.add(value, reason=f"Tip on {value}", db=db)
    for person_id in ("A-3-referee1", "A-29-author"):
        watch.add(person_id, reason="Known", db=db)
    watch.add("expired@example.org", reason="Old", until=TODAY.date() - timedelta(days=1), db=db)
    watch.add("dropped@example.org", reason="Wrong", db=db)
    watch.remove("Dropped@example.org", db=db)
    for name, email in [
        *((name, f"{name}@example.org") for name in ("broker", "expired", "dropped")),
        *(("subdomain", "x@mail.mill.example"), ("suffix", "x@windmill.example")),
    ]:
        publisher.add_person(name, email=email)
    publisher.add_person("orcid", orcid=ORCID)
    publisher.add_person("namesake", name="Name A-3-referee1 Family", affiliation="Institute A-3-referee1")
    for name in ("broker", "expired", "dropped", "subdomain", "suffix", "namesake"):
        publisher.add_submission(f"A-{name}", 5, author=name)
    publisher.add_submission("A-editor", 5, editor_id="orcid")
    publisher.add_submission("A-reviewer", 40, reviewer="A-3-referee1")
    publisher.add_submission("A-own-doi", 5, doi="10.1234/ab(1)")
    publisher.add_submission("A-report", 40)
    publisher.rows["reviews"][-1]["text"] += " Cite this (https://doi.org/10.1234/Ab(1))."
    for name in ("suggests", "suggests-account", "cites", "declined"):
        publisher.add_submission(f"A-{name}", 5)
    publisher.rows["reviews"].append(
        {"submission_id": "A-declined", "reviewer_id": "broker", "declined": True}
    )
    publisher.rows["references"] = [{"submission_id": "A-cites", "doi": "10.1234/AB(1)"}]
    publisher.rows["suggestions"] = [
        {"submission_id": "A-suggests", "email": "unknown.person@mill.example"},
        {"submission_id": "A-suggests-account", "email": "a-3-referee1@a-3-referee1.example.org"},
    ]

    table = score_export(db, publisher, tmp_path)
    names = [
        "broker",
        "subdomain",
        "editor",
        "reviewer",
        "own-doi",
        "report",
        "suggests",
        "suggests-account",
        "cites",
        "29",
    ]
    matched = table[table["kind"] == "watch_list"]  # A-29 was open, and A-3 closed, when they were watched.
    assert set(matched.index) == {f"A-{name}" for name in names}
    assert matched["flagged"].all() and matched["case_number"].notna().all()
    assert "Tip on Broker@Example.org" in table["reasons"]["A-broker"]
    assert "possible match" in table["reasons"]["A-namesake"] and not table["flagged"]["A-namesake"]

    for entry in watch.list(db=db):
        watch.remove(entry.entry_id, db=db)
    unwatched = pseudosiamese.score(db=db, all=True).table.set_index("submission_id")
    assert unwatched["score"].equals(table["score"]) and not unwatched["flagged"][matched.index].any()


@pytest.mark.parametrize(
    "value",
    [
        "gmail.com",
        "mail.163.com",
        "cs.ox.ac.uk",
        "co.uk",
        "Name A-3-author Family",
        "noreply@example.org",
        "",
    ],
)
def test_add_refuses_value_that_would_flag_strangers(db, value):
    with pytest.raises(InputError, match="value is not valid"):
        watch.add(value, reason="Tip", db=db)
    assert watch.list(all=True, db=db) == []


def test_add_refuses_domain_that_affiliations_name(db, publisher, tmp_path):
    publisher.add_person("member", email="m@broadinstitute.org", affiliation="Broad Institute")
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    with pytest.raises(InputError, match="institution"):
        watch.add("broadinstitute.org", reason="Tip", db=db)


def test_import_stores_all_rows_or_none(db, tmp_path):
    path, runner = tmp_path / "list.csv", CliRunner()
    rows = f"Value,Reason,Until\nbroker@example.org,=1+1,2099-01-31\n{ORCID},,\n"
    path.write_text(rows + "gmail.com,Spam,\n")
    with pytest.raises(InputError, match=r"row 4: gmail\.com"):
        watch.import_entries(path, reason="Shared", db=db)
    path.write_text(rows)
    with pytest.raises(InputError, match=r"reason is not valid.*row 3"):
        watch.import_entries(path, db=db)
    assert list_values(db) == []

    for reason in ("Shared", "Renewed"):
        runner.invoke(command_line, ["watch", "import", str(path), "--reason", reason, "--db", str(db)])
    orcid_entry, email_entry = watch.list(db=db)
    assert [(event.action, event.note) for event in orcid_entry.history] == [
        ("added", "Shared"),
        ("changed", "Renewed"),
    ]
    assert (str(email_entry.until), len(email_entry.history)) == ("2099-01-31", 1)
    assert (
        "broker@example.org,,'=1+1" in runner.invoke(command_line, ["watch", "list", "--db", str(db)]).stdout
    )


def test_entries_follow_verdicts_and_findings_on_people(db, editor):
    assert [person["id"] for person in editor.get_json("case/watch", id=SELF_REVIEWED)["proposed"]] == [
        "A-cheat"
    ]
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    assert [(each["value"], each["owner"]) for each in editor.get_json("watch")] == [
        ("A-cheat", editor.email)
    ]
    editor.post_action("undo", SELF_REVIEWED).raise_for_status()
    assert list_values(db) == []

    for person, finding in (("A-cheat", "affected"), ("A-editor", "responsible")):
        editor.post_action("case/person", SELF_REVIEWED, person=person, finding=finding, note="Asked.")
    assert list_values(db) == []
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    assert list_values(db) == ["A-editor"]

    editor.post("/api/watch/remove", json={"entry": editor.get_json("watch")[0]["entry"]}).raise_for_status()
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    assert list_values(db) == []


@pytest.mark.parametrize(
    ("kind", "findings", "expected"),
    [
        (
            "fake_reviewer",
            [("citation_demands", "r", "copied"), ("reviews_for_one_group", "x", "author")],
            {"r", "x"},
        ),
        ("fake_reviewer", [("reviews_for_one_group", "r", "author")], {"r", "author"}),
        ("fake_reviewer", [("reviews_for_one_group", "r", "coauthor")], {"r"}),
        ("fake_reviewer", [("borrowed_name", "r", "scholar"), ("twin_reports", "r", "scholar")], {"r"}),
        ("fake_reviewer", [("company_of_a_reviewer", "r", None), ("quick_editor", "editor", None)], set()),
        (
            "editor",
            [("editor_and_author_keep_meeting", "editor", "author"), ("quick_report", "r", None)],
            {"editor"},
        ),
        ("editor", [("quick_acceptance", None, None)], set()),
        ("mill", [("shared_device", "author", None), ("submission_burst", "coauthor", None)], {"author"}),
        ("duplicate", [("open_twice", None, None)], {"author"}),
        ("duplicate", [("strangers_manuscript", None, None)], set()),
    ],
)
def test_proposal_names_offenders_and_no_victims(kind, findings, expected):
    submission = SimpleNamespace(submitter_id="author", editor_id="editor")
    rows = [Finding(signal, 10.0, person, other, [], {}) for signal, person, other in findings]
    assert responsibility.propose_responsible_people(submission, rows, kind) == expected


def test_named_signals_exist():
    name_sets = (value for name, value in vars(responsibility).items() if name.endswith("_SIGNALS"))
    assert HARD_FACT_SIGNALS.union(*name_sets).issubset(SIGNALS)


def test_match_in_another_journal_hides_its_entry(app, db, editor, create_editor, publisher, run_nightly):
    editor.post_verdict(BETA_SELF_REVIEWED, "confirmed")
    beta_editor = create_editor("beta@example.org", journals=[f"Beta {BETA_MARKER}"])
    assert (
        beta_editor.submit_form("/watch", value="broker@example.org", reason=BETA_MARKER).status_code == 303
    )
    watch.add("shared@example.org", reason="Publisher-wide tip", db=db)
    for name in ("broker", "shared"):
        publisher.add_submission(
            f"A-{name}", 5, author=publisher.add_person(name, email=f"{name}@example.org")
        )
    publisher.add_submission("A-return", 5)
    email = f"{BETA_MARKER}-cheat@{BETA_MARKER}-cheat.example.org"
    publisher.rows["suggestions"] = [{"submission_id": "A-return", "email": email}]
    assert "Implicated in confirmed case" in run_nightly().digest.read_text()

    alpha_editor = create_editor("alpha@example.org", journals=["Alpha"])
    assert {"A-broker", "A-shared", "A-return"} <= alpha_editor.get_queue().keys()
    for url in ("/", "/watch?all=1", "/api/watch", "/case?id=A-broker", "/api/submissions/A-return"):
        assert BETA_MARKER not in alpha_editor.get(url).raise_for_status().text, url
    assert "Publisher-wide tip" in alpha_editor.get("/case?id=A-shared&language=zh").text
    assert [(each["value"], each["editable"]) for each in alpha_editor.get_json("watch")] == [
        ("shared@example.org", False)
    ]
    for entry in watch.list(db=db):
        assert alpha_editor.post("/api/watch/remove", json={"entry": entry.entry_id}).status_code == 404

    watched_editor = create_editor(email)
    assert {each["value"] for each in watched_editor.get_json("watch")} == {
        "broker@example.org",
        "shared@example.org",
    }
    assert "A-return" not in watched_editor.get_queue()

    editor.post_verdict("A-broker", "confirmed")
    with begin_read(app.state.service.engine) as connection:
        assert read_verdict_labels(connection)["submission_id"].tolist() == [BETA_SELF_REVIEWED]


def test_page_reports_invalid_input_and_imports_a_file(db, editor):
    response = editor.submit_form("/watch", value="gmail.com", reason="Typed text")
    assert response.status_code == 422 and "Typed text" in response.text
    assert editor.submit_form("/watch", value=editor.email, reason="Myself").status_code == 422
    form = editor.get_hidden_fields("/watch") | {"action": "import", "reason": "Shared"}
    for content, status_code in (
        (b"PK\x03\x04broken", 422),
        (b"", 422),
        (b"email\nbroker@example.org\n", 303),
    ):
        assert (
            editor.post("/watch", data=form, files={"file": ("list.csv", content)}).status_code == status_code
        )
    assert list_values(db) == ["broker@example.org"]


def test_erase_deletes_entries_and_their_reasons(db):
    for value in ("A-3-author", "a-3-author@a-3-author.example.org", "outsider@example.org"):
        watch.add(value, reason="Confidential reason", db=db)
    kept = watch.add("other@example.org", reason="Works with outsider@example.org", db=db)
    pseudosiamese.erase("A-3-author", db=db)
    pseudosiamese.erase("Outsider@example.org", db=db)

    assert [(each.entry_id, each.reason) for each in watch.list(all=True, db=db)] == [
        (kept.entry_id, "Works with [erased]")
    ]
    dump = "\n".join(sqlite3.connect(db).iterdump())
    assert "Confidential reason" not in dump and "outsider@" not in dump
    with pytest.raises(InputError, match="erased"):
        watch.add("outsider@example.org", reason="Again", db=db)
