"""The editable text of a case's documents: an account's saved draft, or else the default."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Engine

from db.repositories.document_drafts import DraftKey, read_draft, write_draft
from db.repositories.review_state import lock_review_state
from pseudosiamese.review.cases.detail import Case
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.reports.case_file import draft_summary
from pseudosiamese.review.reports.letters import draft_letter, draft_referral

Document = Literal["letter", "referral", "summary"]
_DEFAULT_TEXTS = {"letter": draft_letter, "referral": draft_referral, "summary": draft_summary}


@dataclass(frozen=True)
class Draft:
    document: Document
    text: str
    is_edited: bool


def read_document(context: RequestContext, case: Case, document: Document) -> Draft:
    """Return the document's text in the context's language."""
    text = read_draft(context.connection, _build_key(context, case, document))
    if text is None:
        return Draft(document, _DEFAULT_TEXTS[document](context, case), False)
    return Draft(document, text, True)


def save_document(
    engine: Engine, context: RequestContext, case: Case, document: Document, text: str | None
) -> None:
    """Store ``text`` as the account's draft. None restores the default text."""
    with lock_review_state(engine) as connection:
        cleaned_text = text and text.replace("\r\n", "\n").replace("\0", "")
        write_draft(connection, _build_key(context, case, document), cleaned_text)


def _build_key(context: RequestContext, case: Case, document: Document) -> DraftKey:
    """A letter belongs to one submission. A summary is keyed by the earliest submission of its case."""
    submissions = [member.submission for member in (case.members if document == "summary" else [case.focus])]
    first = min(submissions, key=lambda submission: (submission.submitted_at, submission.stored_id))
    return DraftKey(context.account.email, first.stored_id, document, context.language)
