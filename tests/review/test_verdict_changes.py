"""A closed case returns when the rows behind it change, and only then."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, insert, select, update

from db.engine import begin_write
from db.tables.corrections import retired_reviews
from db.tables.editorial_log import authorships, events, people, reviews, submissions
from db.tables.results import findings
from pseudosiamese.review.verdict_changes import record_verdict_changes
from tests.review.clients import on_both_databases
from tests.review.publisher import BETA_MARKER, DUPLICATES, SELF_REVIEWED, TODAY

IS_OWN_REVIEW = (reviews.c.submission_id == SELF_REVIEWED) & (reviews.c.reviewer_id == "A-cheat")


def update_submission(submission_id, **values):
    return update(submissions).where(submissions.c.submission_id == submission_id).values(values)


def add_finding(signal):
    values = {"signal": signal, "surprise": 16.0, "related": ["A-1", "A-2"], "figures": {}}
    return insert(findings).values(submission_id=SELF_REVIEWED, **values)


@pytest.fixture
def apply_changes(app, editor):
    """Close two cases. The function executes statements, and returns the sentences by returned submission."""
    editor.post_verdict(SELF_REVIEWED, "explained")
    editor.post_verdict(DUPLICATES[0], "confirmed", scope="case")

    def execute_statements(*statements):
        with begin_write(app.state.service.engine) as connection:
            for statement in statements:
                connection.execute(statement)
        record_verdict_changes(app.state.service.engine)
        notices = [notice for case in editor.get_queue().values() for notice in case["notices"]]
        return {notice["paper"]["id"]: notice["updates"] for notice in notices if notice["returned"]}

    return execute_statements


@on_both_databases
def test_new_signals_and_surprisals_do_not_return_case(apply_changes):
    statements = update(findings).values(surprise=findings.c.surprise + 5), add_finding("wave_of_like_papers")
    assert apply_changes(*statements, add_finding("unregistered")) == {}


def test_routine_changes_do_not_return_case(apply_changes):
    review = {"submission_id": SELF_REVIEWED, "invited_at": TODAY}
    login = {"person_id": "A-cheat", "at": TODAY, "action": "login", "ip": "93.9.9.9"}
    assert not apply_changes(
        update_submission(DUPLICATES[0], decision="reject", decided_at=TODAY),
        update_submission(SELF_REVIEWED, published_at=TODAY, title="Another title"),
        insert(reviews).values(**review, reviewer_id="A-1-author", round=1),
        insert(reviews).values(**review, reviewer_id="A-cheat", round=2),
        insert(events).values(login),
        update(people).values(country="NZ"),
        update(events).values(ip=None, device=None),  # As at the end of the retention period.
    )


def test_added_authors_return_case_until_next_verdict(editor, apply_changes):
    rows = [
        {"submission_id": SELF_REVIEWED, "person_id": f"A-{number}-author", "added_at": TODAY}
        for number in range(5)
    ]
    expected = {SELF_REVIEWED: ["Authors added, removed or changed since the verdict: 5."]}
    assert apply_changes(insert(authorships).values(rows)) == expected
    assert apply_changes(delete(findings)) == expected
    assert not editor.post_verdict(SELF_REVIEWED, "explained")["focus"]["returned"]
    assert apply_changes() == {}
    assert editor.post_action("undo", SELF_REVIEWED).json()["focus"]["returned"]
    assert apply_changes(delete(authorships).where(authorships.c.added_at == TODAY)) == {}


@pytest.mark.parametrize(
    "statement",
    [
        update(reviews).where(IS_OWN_REVIEW).values(completed_at=TODAY - timedelta(80)),
        insert(retired_reviews).from_select(
            retired_reviews.c, select(reviews.c.review_key, reviews.c.invited_at).where(IS_OWN_REVIEW)
        ),
    ],
    ids=["corrected", "deleted"],
)
def test_changed_review_returns_case(apply_changes, statement):
    assert apply_changes(statement) == {
        SELF_REVIEWED: ["Reviews added, deleted or changed since the verdict: 1."]
    }


def test_changed_related_text_returns_case_without_naming_hidden_submission(apply_changes, create_editor):
    updates = apply_changes(update_submission(f"{BETA_MARKER}-first", abstract="Rewritten."))
    assert f"{BETA_MARKER}-first" in updates[DUPLICATES[0]][0]
    (sentence,) = create_editor("alpha@example.org", journals=["Alpha"]).get_case_member(DUPLICATES[0])[
        "updates"
    ]
    assert sentence.endswith("[a submission outside your view].")
