"""The publisher as a Janeway database."""

from collections import defaultdict
from html import escape

from tests.systems.publisher import AUTHORSHIPS, JOURNAL, PEOPLE, REVIEWS, SUBMISSIONS

_DECISIONS = {"minor revision": "minor_revisions", "major revision": "major_revisions"}


def build_janeway_tables(minor_version):
    """Return each table as a list of rows, with only the columns that the reader selects."""
    tables = defaultdict(list)

    def add_row(table, **row):
        tables[table].append({"id": len(tables[table]) + 1} | row)
        return len(tables[table])

    add_row("journal_journal", code=JOURNAL)
    for name in ("Articles", "Notes"):
        add_row("submission_section", name=name)
    for model in ("article", "account"):
        add_row("django_content_type", model=model)
    for kind in ("textarea", "select"):
        add_row("review_reviewformelement", kind=kind)
    for row_id, person in PEOPLE.items():
        location = {
            "institution": person["affiliation"],
            "country_id": add_row("core_country", code=person["country"]),
        }
        if minor_version == 8:
            location = {}
            add_row(
                "core_organizationname",
                value=person["affiliation"],
                ror_display_for_id=row_id if row_id % 2 else None,
                custom_label_for_id=None if row_id % 2 else row_id,
            )
            add_row(
                "core_controlledaffiliation",
                account_id=row_id,
                frozen_author_id=None,
                organization_id=row_id,
                is_primary=True,
            )
        add_row(
            "core_account",
            email=person["email"],
            password="never read",
            first_name=person["given"],
            last_name=person["family"],
            orcid="",
            date_joined=person["registered_at"],
            **location,
        )
    for submission in SUBMISSIONS:
        row_id = add_row(
            "submission_article",
            journal_id=1,
            section_id=1 + submission["submission_id"] % 2,
            title=submission["title"],
            abstract=f"<p>{escape(submission['abstract'])}</p>",
            owner_id=submission["submitter_id"],
            stage={"accept": "Accepted", "reject": "Rejected", None: "Under Review"}[submission["decision"]],
            date_submitted=submission["submitted_at"],
            date_accepted=submission["decided_at"] if submission["decision"] == "accept" else None,
            date_declined=submission["decided_at"] if submission["decision"] == "reject" else None,
            date_published=None,
        )
        add_row("review_editorassignment", article_id=row_id, editor_id=36, editor_type="editor")
        add_row(
            "review_editorassignment",
            article_id=row_id,
            editor_id=submission["editor_id"],
            editor_type="section-editor",
        )
        add_row("review_reviewround", round_number=1)
    for row in reversed(AUTHORSHIPS):
        article, person = row["submission_id"], PEOPLE[row["person_id"]]
        if minor_version == 8 or SUBMISSIONS[article - 1]["decision"] == "accept":
            add_row(
                "submission_frozenauthor",
                article_id=article,
                author_id=row["person_id"],
                order=row["position"],
                first_name=person["given"],
                last_name=person["family"],
                frozen_email="",
            )
        if minor_version == 7:
            add_row("submission_article_authors", article_id=article, account_id=row["person_id"])
            add_row(
                "submission_articleauthororder",
                article_id=article,
                author_id=row["person_id"],
                order=row["position"],
            )
    for review in REVIEWS:
        row_id = add_row(
            "review_reviewassignment",
            article_id=review["submission_id"],
            reviewer_id=review["reviewer_id"],
            review_round_id=review["submission_id"],
            decision=_DECISIONS.get(review["recommendation"], review["recommendation"]),
            date_requested=review["invited_at"],
            date_accepted=None if review["declined"] else review["responded_at"],
            date_declined=review["responded_at"] if review["declined"] else None,
            date_complete=review["completed_at"],
        )
        if review["text"]:
            add_row(
                "review_reviewassignmentanswer",
                assignment_id=row_id,
                original_element_id=2,
                answer="The methods are sound",
            )
            add_row(
                "review_reviewassignmentanswer",
                assignment_id=row_id,
                original_element_id=1,
                answer=f"<p>{escape(review['text'])}</p>",
            )
    return tables
