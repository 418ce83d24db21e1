"""Minimal examples of each kind of misconduct, and of legitimate behaviour that resembles it."""

import pytest

from tests.scoring.journal import get_timestamp

pytestmark = pytest.mark.slow

ORCID = "0000-0001-5109-3700"


def get_flagged(journal):
    return journal.compute_scores().query("flagged")


def test_clean_journal_has_no_flags(journal):
    assert get_flagged(journal).empty


@pytest.mark.parametrize(
    "shared_columns", [{"email": "one@lab.example"}, {"orcid": ORCID, "name": "Ann Berg"}]
)
def test_self_review_through_second_account_is_flagged(journal, shared_columns):
    journal.add_submission("X", 400, authors=["a", "b"], reviewers=["fake"])
    for account in ("a", "fake"):
        journal.add_person(account, **shared_columns)
    flagged = get_flagged(journal)
    assert flagged["kind"].to_dict() == {"X": "fake_reviewer"}
    assert "Reviewer fake and author a" in flagged.loc["X", "reasons"]


@pytest.mark.parametrize(
    "shared_columns",
    [{"name": "Wang Wei"}, {"email": "noreply@journal.example"}, {"orcid": "0000-0000-0000-0001"}],
)
def test_equal_names_and_placeholders_do_not_link_accounts(journal, shared_columns):
    journal.add_submission("X", 400, authors=["a", "b"], reviewers=["other"])
    for account in ("a", "other"):
        journal.add_person(account, **shared_columns)
    assert get_flagged(journal).empty


def test_reviewer_on_author_device_is_flagged(journal):
    journal.add_submission("X", 400, authors=["a", "b"], reviewers=[])
    journal.add_review("X", "fake", 402, 0.2, suggested_by_author=True, recommendation="accept")
    journal.add_person("fake", registered_at=get_timestamp(400.5))
    journal.add_event("fake", 402.1, device="device-a")
    assert get_flagged(journal)["kind"].to_dict() == {"X": "fake_reviewer"}


def test_single_fast_review_is_not_flagged(journal):
    journal.add_submission("X", 400)
    journal.add_review("X", "fast", 402, 0.5)
    assert get_flagged(journal).empty


def test_mill_forms_one_case_and_flags_first_submission_retroactively(journal):
    for number in range(8):
        submission_id, at = f"M{number}", 400 + 9 * number
        authors = [f"{submission_id}a", f"{submission_id}b"]
        journal.add_submission(submission_id, at, authors=authors)
        for author in authors:
            journal.add_person(
                author, email=f"{author}@papers-now.example", registered_at=get_timestamp(at - 0.1)
            )
            journal.add_event(author, at - 0.05, device="broker", ip="93.5.5.5")
    assert not journal.compute_scores(as_of=get_timestamp(401).date()).loc["M0", "flagged"]
    flagged = get_flagged(journal)
    assert sorted(flagged.index) == [f"M{number}" for number in range(8)]
    assert set(flagged["kind"]) == {"mill"} and set(flagged["case_id"]) == {"M0"}


def test_campus_ip_address_is_not_flagged(journal):
    for number in range(12):
        submission_id, at = f"C{number}", 300 + 20 * number
        journal.add_submission(submission_id, at)
        for author in (f"{submission_id}a", f"{submission_id}b"):
            journal.add_person(author, affiliation="Lakeside University", email=f"{author}@lakeside.edu")
            journal.add_event(author, at - 0.05, ip="93.5.5.5")
    assert get_flagged(journal).empty


def test_review_ring_is_flagged_as_one_collusion_case(journal):
    ring = ["p", "q", "r"]
    for number in range(9):
        submission_id, at, author = f"R{number}", 200 + 40 * number, ring[number % 3]
        journal.add_submission(
            submission_id, at, authors=[author, f"{submission_id}b"], reviewers=[f"{submission_id}r"]
        )
        for reviewer in sorted(set(ring) - {author}):
            journal.add_review(
                submission_id, reviewer, at + 2, 3, suggested_by_author=True, recommendation="accept"
            )
    flagged = get_flagged(journal)
    assert sorted(flagged.index) == [f"R{number}" for number in range(9)]
    assert set(flagged["kind"]) == {"collusion"} and flagged["case_id"].nunique() == 1


def test_one_directional_reviews_are_not_described_as_mutual(journal):
    for number in range(6):
        submission_id, at = f"R{number}", 200 + 40 * number
        journal.add_submission(
            submission_id, at, authors=["p", f"{submission_id}b"], reviewers=[f"{submission_id}r"]
        )
        journal.add_review(
            submission_id, "friend", at + 2, 3, suggested_by_author=True, recommendation="accept"
        )
    reasons = journal.compute_scores().loc["R5", "reasons"]
    assert "in a circle" in reasons and "each other" not in reasons


def test_fast_acceptance_without_review_is_flagged(journal):
    for number in range(6):
        journal.add_submission(
            f"W{number}", 500 + 11 * number, reviewers=[], days=4 + number, editor_id="E99"
        )
    flagged = get_flagged(journal)
    assert sorted(flagged.index) == [f"W{number}" for number in range(6)]
    assert set(flagged["kind"]) == {"editor"}


def test_unrecorded_reviews_with_normal_duration_are_not_flagged(journal):
    for number in range(6):
        journal.add_submission(
            f"K{number}", 400 + 25 * number, reviewers=[], days=70 + 9 * number, editor_id="E99"
        )
    assert get_flagged(journal).empty


def test_reasons_omit_section_that_covers_whole_journal(journal):
    for number in range(6):
        journal.add_submission(
            f"W{number}", 500 + 11 * number, reviewers=[], days=4 + number, editor_id="E99"
        )
    for row in journal.rows["submissions"]:
        row["section"] = "Articles"
    reasons = get_flagged(journal)["reasons"]
    assert len(reasons) == 6 and not reasons.str.contains("section").any()


def test_non_research_articles_are_exempt_from_review(journal):
    titles = [
        "Editorial: ten years",
        "2025年总目次",
        "《学报》征稿启事",
        "Acknowledgement to Reviewers in 2024",
    ]
    for number, title in enumerate([*titles, "Contents of lead in river fish"]):
        journal.add_submission(
            f"X{number}", 400, authors=["E1"], reviewers=[], days=2, editor_id="E1", title=title
        )
    assert get_flagged(journal).index.tolist() == ["X4"]


def test_conference_ip_address_is_not_reported(journal):
    for number in range(3):
        submission_id = f"C{number}"
        journal.add_submission(submission_id, 400 + number)
        for account in (f"{submission_id}a", f"{submission_id}r"):
            journal.add_event(account, 401 + number, ip="93.5.5.5")
    assert "address" not in "".join(journal.compute_scores()["reasons"])


def test_tortured_phrases_require_configured_list(journal, tmp_path, monkeypatch):
    journal.add_submission("X", 400, title="Counterfeit consciousness and profound learning for bosom peril")
    assert "tortured" not in journal.compute_scores().loc["X", "reasons"]
    (tmp_path / "phrases.txt").write_text("counterfeit consciousness\nProfound learning\n\nbosom peril\n")
    monkeypatch.setenv("PSEUDOSIAMESE_PHRASES", str(tmp_path / "phrases.txt"))
    assert "3 of the tortured phrases" in get_flagged(journal).loc["X", "reasons"]
