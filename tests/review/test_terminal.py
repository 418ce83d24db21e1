"""The cases that ``score`` and ``demo`` print."""

import pytest

import pseudosiamese
from pseudosiamese.cli.terminal import print_cases
from tests.review.publisher import DUPLICATES

pytestmark = pytest.mark.slow


def test_print_cases_groups_submissions_with_titles_and_names(db, publisher, tmp_path, capsys):
    publisher.add_person("A-new", name="Nia \x1b[2JNew")
    publisher.add_submission("A-new-self", 80, author="A-new", reviewer="A-new", title="[bold]Rice yields")
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    screening = pseudosiamese.score(db=db, all=True)
    print_cases(screening)
    printed, unflagged = capsys.readouterr().out.split("Not flagged: ")
    assert unflagged.startswith(f"{screening.submissions - screening.flagged}\n")
    blocks = printed.strip().split("\n\n")
    assert len(blocks) == screening.table["case_number"].nunique() < screening.flagged
    assert max(len(block.splitlines()) for block in blocks) <= 12 and "\x1b" not in printed
    (duplicates,) = (block for block in blocks if DUPLICATES[0] in block)
    assert "3 submissions" in duplicates and all(key in duplicates for key in DUPLICATES)
    (self_review,) = (block for block in blocks if "A-new-self" in block)
    assert "[bold]Rice yields" in self_review and "Reviewer Nia" in self_review
