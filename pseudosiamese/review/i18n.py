"""Translation of text for editors. The Chinese is in ``zh.po``, keyed by the English."""

from datetime import datetime
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

from db.errors import InputError
from etl.signals import SIGNALS
from pseudosiamese.scoring.watch_sentences import WATCH_TITLES

LANGUAGES = ("en", "zh")
CATALOG_PATH = Path(__file__).with_name("zh.po")


@cache
def get_translations(language: str) -> NullTranslations:
    """Return the gettext catalog of ``language``, or raise ``InputError`` if it is not supported."""
    if language not in LANGUAGES:
        raise InputError(f"language={language!r} is not supported. Choose en or zh.")
    if language == "en":
        return NullTranslations()
    compiled = BytesIO()
    with CATALOG_PATH.open("rb") as file:
        write_mo(compiled, read_po(file))
    return GNUTranslations(BytesIO(compiled.getvalue()))


def N_(message: str) -> str:
    """Mark a message for deferred translation (the gettext convention)."""
    return message


CODE_LABELS = {
    "mill": N_("Paper mill"),
    "duplicate": N_("Duplicate submission"),
    "fake_reviewer": N_("Fake reviewer"),
    "collusion": N_("Review ring"),
    "editor": N_("Irregular handling"),
    "watch_list": N_("Watch-list match"),
    "open": N_("To review"),
    "waiting": N_("Waiting"),
    "referred": N_("Referred"),
    "confirmed": N_("Confirmed"),
    "explained": N_("Explained"),
    "responsible": N_("Responsible"),
    "affected": N_("Affected"),
    "cleared": N_("Cleared"),
    "undecided": N_("No finding yet"),
    "no_action": N_("No action"),
    "reviewed_again": N_("Sent for a new review"),
    "rejected": N_("Rejected"),
    "withdrawn_by_authors": N_("Withdrawn by the authors"),
    "corrected": N_("Correction published"),
    "expression_of_concern": N_("Expression of concern"),
    "retracted": N_("Retracted"),
    "other": N_("Other"),
    "under_review": N_("Awaiting a decision"),
    "awaiting_publication": N_("Awaiting publication"),
    "published": N_("Published"),
    "accepted": N_("Accepted, publication not recorded"),
    "ended": N_("Rejected or withdrawn"),
    "stoppable": N_("Can still be stopped"),
    "backlog": N_("Published backlog"),
    "not_published": N_("Rejected or withdrawn"),
    "new": N_("New"),
    "changed": N_("Changed"),
    "returned": N_("Returned"),
    "accept": N_("accept"),
    "reject": N_("reject"),
    "revise": N_("revise"),
    "withdrawn": N_("withdrawn"),
    "unrecognized": N_("status not recognized"),
    "minor revision": N_("minor revision"),
    "major revision": N_("major revision"),
}
PARTICIPANT_LABELS = {
    "author": N_("Author"),
    "submitter": N_("Submitter"),
    "reviewer": N_("Reviewer"),
    "editor": N_("Editor"),
    "former_author": N_("Removed as an author"),
    "declined": N_("Declined to review"),
    "invited": N_("Invited to review, no report"),
}
ROLE_LABELS = {"author": N_("Authors"), "reviewer": N_("Reviewers and editor")}


def translate_code(code: str | None, language: str) -> str:
    """Return the label of a kind, status, decision or recommendation. An unknown code is its own label."""
    if code and code in CODE_LABELS:
        return get_translations(language).gettext(CODE_LABELS[code])
    return code or ""


def get_signal_title(signal_name: str, language: str) -> str:
    """Return a signal's title. For a signal that this process has not registered, derive it from the name."""
    if signal_name in SIGNALS:
        return SIGNALS[signal_name].title.get_text(language)
    if signal_name in WATCH_TITLES:
        return WATCH_TITLES[signal_name].get_text(language)
    return signal_name.replace("_", " ").capitalize()


def format_timestamp(timestamp: datetime) -> str:
    """Format to the minute, or as a date where the log gives no time of day."""
    return f"{timestamp:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
