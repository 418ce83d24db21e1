"""The default texts of the letter to a submission's authors and of the referral to their institution.

Neither is built from a finding's sentence, so neither can reveal a method, a baseline, an innocent
explanation, another manuscript, or anything about a reviewer.
"""

from datetime import date, timedelta

from db.clock import get_utc_now
from db.repositories.case_history import Status
from db.repositories.scores import Finding
from etl.signals import SIGNALS, Kind, Statistic
from pseudosiamese.review.cases.detail import Case
from pseudosiamese.review.cases.source_rows import SubmissionRecords
from pseudosiamese.review.cases.timeline import build_timeline
from pseudosiamese.review.evidence_changes import MIN_SIGNIFICANT_SURPRISAL
from pseudosiamese.review.i18n import N_, get_translations
from pseudosiamese.review.permissions import RequestContext

REPLY_PERIOD = timedelta(days=14)  # From authors, unless the case has a later follow-up date.
REFERRAL_REPLY_PERIOD = timedelta(days=30)

_CONTRIBUTIONS = N_("What did each author contribute, and has each approved the submitted version?")
_THIRD_PARTIES = N_(
    "Did any person or company other than the authors help to prepare or submit the manuscript? If so, who,"
    " and how?"
)
_DATA = N_("Please send the original data, and any ethics approval, on which the manuscript rests.")
_OTHER_SUBMISSIONS = N_(
    "Has this work, or any part of it, been sent to or published in any journal, or shared outside the"
    " group of authors? If so, please give the details and dates."
)
_AUTHOR_CHANGES = N_(
    "Has the list of authors changed since the first submission? If so, please give the reason for each"
    " change, and each author's written agreement to it."
)
# Every letter asks this in the same words, so that its presence says nothing about the reviews.
_RELATIONSHIPS = N_(
    "Does any author have a relationship that the journal should know of with anyone who might handle or"
    " assess the manuscript? Has anyone been in contact about it outside the journal's own channels?"
)

# What a referral says of each kind of case, and asks the institution to establish.
_CONCERNS = {
    Kind.MILL: (
        N_("The journal's records raise questions about who prepared and submitted the manuscript."),
        N_("whether the work was done as described, by the people who are named as its authors"),
    ),
    Kind.DUPLICATE: (
        N_("The journal's records raise the question of whether this work was submitted more than once."),
        N_("who wrote the manuscript, and where and when it has been submitted"),
    ),
    Kind.FAKE_REVIEWER: (
        N_("The journal's records raise questions about the independence of the manuscript's peer review."),
        N_("whether an author, or anyone acting for one, took part in or influenced its review"),
    ),
    Kind.EDITOR: (
        N_("The journal's records raise questions about how the manuscript was handled."),
        N_("whether an author had an undeclared relationship with anyone who handled it"),
    ),
}
_CONCERNS[Kind.COLLUSION] = _CONCERNS[Kind.FAKE_REVIEWER]
_GENERAL_CONCERN = (
    N_("The journal has questions about the integrity of the submission."),
    _CONCERNS[Kind.MILL][1],
)


def draft_letter(context: RequestContext, case: Case) -> str:
    """Return neutral questions to the authors of ``case.focus``, with a contact and a reply date."""
    _ = get_translations(context.language).gettext
    stored_id = case.focus.submission.stored_id
    questions = _select_questions(case.focus.kind, context.read_findings([stored_id])[stored_id])
    reply_date = max(_get_today() + REPLY_PERIOD, case.focus.follow_up or date.min)
    paragraphs = [
        _format_heading(context, case),
        _("Dear authors,"),
        _(
            "We are checking the record of this manuscript, and would be grateful for your answers to the"
            " questions below. They imply no conclusion."
        ),
        *(f"{number}. {_(question)}" for number, question in enumerate(questions, 1)),
        _format_closing(context, case, reply_date),
    ]
    return "\n\n".join(paragraphs)


def draft_referral(context: RequestContext, case: Case) -> str:
    """Return the facts of ``case.focus`` and a request to look into them, for the authors' institution."""
    _ = get_translations(context.language).gettext
    concern, request = _CONCERNS[Kind(case.focus.kind)] if case.focus.kind else _GENERAL_CONCERN
    status = (
        _("The journal's own inquiry has upheld this concern.")
        if case.focus.status is Status.CONFIRMED
        else _("The journal has reached no conclusion, and this letter alleges no misconduct.")
    )
    paragraphs = [
        _format_heading(context, case),
        _("Dear research integrity officer,"),
        _("We are referring this manuscript to you, as the institution of one or more of its authors.")
        + f" {_(concern)} {status}",
        "\n".join([_("The journal's record:"), *(f"- {fact}" for fact in _list_facts(context, case))]),
        _("We ask you to establish %(request)s, and to tell us the outcome.") % {"request": _(request)}
        + " "
        + _("Please treat this referral as confidential."),
        _format_closing(context, case, _get_today() + REFERRAL_REPLY_PERIOD),
    ]
    return "\n\n".join(paragraphs)


def _select_questions(kind: str | None, findings: list[Finding]) -> list[str]:
    statistics = {
        SIGNALS[finding.signal].statistic
        for finding in findings
        if finding.signal in SIGNALS and finding.surprise >= MIN_SIGNIFICANT_SURPRISAL
    }
    is_asked = {
        _CONTRIBUTIONS: True,
        _AUTHOR_CHANGES: Statistic.EDITS in statistics,
        _OTHER_SUBMISSIONS: kind == Kind.DUPLICATE or Statistic.OVERLAP in statistics,
        _THIRD_PARTIES: True,
        _RELATIONSHIPS: True,
        _DATA: kind == Kind.MILL,
    }
    return [question for question, asked in is_asked.items() if asked]


def _list_facts(context: RequestContext, case: Case) -> list[str]:
    """Return the dated events of the submission that its authors already know of, oldest first."""
    _ = get_translations(context.language).gettext
    stored_id = case.focus.submission.stored_id
    records = SubmissionRecords(context, stored_id, [])
    authors = _("Authors: %(names)s") % {"names": "; ".join(records.author_names)}
    events = [f"{event.local_at:%Y-%m-%d}: {event.text}" for event in build_timeline(records, external=True)]
    return [authors, *events] if records.author_names else events


def _format_heading(context: RequestContext, case: Case) -> str:
    _ = get_translations(context.language).gettext
    submission = case.focus.submission
    lines = _("Manuscript %(id)s") % {"id": submission.id}, submission.title, str(_get_today())
    return "\n".join(filter(None, lines))


def _format_closing(context: RequestContext, case: Case, reply_date: date) -> str:
    _ = get_translations(context.language).gettext
    account = context.account
    request = _("Please reply to %(email)s by %(date)s.") % {"email": account.email, "date": reply_date}
    signature = filter(None, (_("Yours sincerely,"), account.name, case.focus.submission.journal))
    return request + "\n\n" + "\n".join(signature)


def _get_today() -> date:
    return get_utc_now().date()
