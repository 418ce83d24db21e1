"""The writing style page, on synthetic writers who differ in their use of common words."""

import random
import re

import pytest

import pseudosiamese
from tests.review.publisher import BETA_MARKER

pytestmark = pytest.mark.slow

COMMON_WORDS = re.findall(
    r"\S+",
    "I we you it this that there not but however also very more should would could may must be is are was "
    "were have has in on at by for with from as if so which what why how some any all , . ; : ? ( )",
)
RATIO_PATTERN = re.compile(r"about (\d+) times likelier from one writer")
BACKGROUND_SUBMISSION_COUNT = 55


def generate_text(writer, seed):
    """Return about 130 words, in phrases that ``writer`` repeats across texts."""
    writer_rng, rng = random.Random(writer), random.Random(f"{writer} {seed}")
    phrases = [" ".join(writer_rng.choices(COMMON_WORDS, k=2)) for _ in range(8)]
    return " ".join(f"{rng.choice(phrases)} the {writer[0]}{rng.randrange(10**6)}x" for _ in range(36))


@pytest.fixture
def load_reports(db, publisher, tmp_path):
    """A function that loads Alpha with two reports per submission. Those of A-3 are by one writer."""

    def load(select_writer, submission_count=BACKGROUND_SUBMISSION_COUNT):
        for number in range(30, submission_count):
            publisher.add_submission(f"A-{number}", 100 + number)
        for row in publisher.rows["reviews"]:
            writer = "mill" if row["submission_id"] == "A-3" else select_writer(row)
            row["text"] = generate_text(writer, row["reviewer_id"])
        pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)

    return load


def test_ratio_is_limited_by_the_background_size_and_changes_no_score(editor, load_reports):
    before = editor.get_case_member("A-3")
    load_reports(lambda row: row["reviewer_id"])
    page = editor.get("/case/style?id=A-3").text
    (ratio,) = RATIO_PATTERN.findall(page)
    assert 2 <= int(ratio) <= 0.1 * (BACKGROUND_SUBMISSION_COUNT + 5)
    assert "<mark>" in page
    assert page.count("only between English texts") == 2  # The abstract consists of random letters.
    assert BETA_MARKER not in page and "A-4" not in page
    assert not RATIO_PATTERN.search(editor.get("/case/style?id=A-4").text)
    assert editor.get_case_member("A-3") == before


def test_house_style_gives_no_ratio(editor, load_reports):
    load_reports(lambda row: "mill")
    page = editor.get("/case/style?id=A-3").text
    assert "are often as alike as these" in page
    assert not RATIO_PATTERN.search(page)


def test_small_log_gives_no_ratio(editor, load_reports):
    load_reports(lambda row: row["reviewer_id"], submission_count=30)
    page = editor.get("/case/style?id=A-3").text
    assert "too few texts of this kind" in page
    assert not RATIO_PATTERN.search(page)


def test_search_finds_the_same_writer_among_visible_reports_only(editor, create_editor, load_reports):
    mill_reviewers = ("A-7-referee1", f"{BETA_MARKER}-7-referee1")
    load_reports(lambda row: "mill" if row["reviewer_id"] in mill_reviewers else row["reviewer_id"])
    url = "/case/style/similar?id=A-3"
    page = editor.get(url).text
    assert set(re.findall(r"Report by .* on ([\w-]+)", page)) == {"A-3", "A-7", f"{BETA_MARKER}-7"}
    page = create_editor("alpha@example.org", journals=["Alpha"]).get(url).text
    assert "on A-7" in page and BETA_MARKER not in page
    page = create_editor("a-7-author@a-7-author.example.org").get(url).text
    assert "on A-7" not in page and f"on {BETA_MARKER}-7" in page
    assert "No report stands out" in editor.get("/case/style/similar?id=A-4").text


def test_anonymous_reports_of_different_rounds_are_not_compared(db, editor, publisher, tmp_path):
    publisher.add_submission("A-rounds", 100)
    for round_number, row in enumerate(publisher.rows["reviews"][-2:], 1):
        row.update(reviewer_id=None, round=round_number, text=generate_text("returning", round_number))
    pseudosiamese.ingest(publisher.write_export(tmp_path / "log"), db=db)
    assert editor.get("/case/style?id=A-rounds").text.count("<details><summary>Report by") == 2
