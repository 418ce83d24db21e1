"""Accounts for the editors of an OJS site."""

import pytest

from pseudosiamese import PseudosiameseError, accounts
from tests.systems.publisher import JOURNAL, PEOPLE
from tests.systems.sources.ojs import OjsSite


@pytest.fixture(scope="module")
def db(load_log, tmp_path_factory):
    db = tmp_path_factory.mktemp("editors") / "desk.db"
    load_log(OjsSite(4).tables, db=db)
    return db


@pytest.mark.parametrize(
    ("email", "people", "unmatched"),
    [
        (PEOPLE[1]["email"], [], []),
        (PEOPLE[2]["email"], ["3", "999"], ["999"]),
        ("at.home@example.org", ["1"], []),
        ("mistyped@example.org", ["999"], ["mistyped@example.org", "999"]),
    ],
)
def test_unmatched_lists_identifiers_absent_from_log(db, email, people, unmatched):
    accounts.add(email, journals=[JOURNAL], people=people, db=db)
    assert accounts.unmatched(email, db=db) == unmatched


def test_accounts_add_warns_of_unmatched_email(db, cli):
    result = cli("accounts", "add", "new@example.org", "--all-journals", "--db", db)
    assert "nobody in the log is known as new@example.org" in result.stderr
    assert len(result.stdout.split()) == 1


def test_accounts_add_suggests_path_for_journal_title(db):
    with pytest.raises(PseudosiameseError, match=f"nearest first: {JOURNAL}"):
        accounts.add("li@example.org", journals=["Journal of Marshes"], db=db)
