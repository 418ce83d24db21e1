"""Columns, default values and categorical codes of the tables in a `Log`.

Ids are row indices, with -1 for null. Times are days since 1970, with NaN for null.
"""

from .arrays import Array
from .sampling import hash_to_integer

DECISIONS = ("accept", "reject", "revise", "withdrawn")
ACCEPTED, REJECTED, REVISING, WITHDRAWN = range(4)
RECOMMENDATIONS = ("accept", "minor revision", "major revision", "reject")
ACCEPT, MINOR, MAJOR, REJECT = range(4)
NULL_TIME = float("nan")
SECONDS_PER_DAY = 86_400

# IP addresses and devices are integer codes. Codes below MIN_SYNTHETIC_CODE stand for values of a real log.
# On a submission or a review, 0 means the acting person's own.
MIN_SYNTHETIC_CODE, CODE_LIMIT = 1 << 24, 2**31
CONNECTION_COLUMNS = ("ip", "home_ip", "device", "home_device")
IDENTITY_COLUMNS = ("name", "email", "affiliation", "country", "orcid")
REVIEW_TIME_COLUMNS = ("invited_at", "responded_at", "completed_at")

TEXT_DEFAULTS = {
    "source": -1,  # Row whose text this row copies.
    "copy_rate": 1.0,  # Fraction of sentences taken from the source.
    "swap_rate": 0.0,  # Fraction of the copied terms replaced by this row's own.
    "reword_rate": 0.0,  # Fraction of the copied words changed.
    "length_ratio": 1.0,  # Fraction of sentences kept.
    "suffix": "",  # Appended to the text.
    "fixed_text": "",  # Replaces the whole text.
}
PERSON_DEFAULTS = {
    **dict.fromkeys(IDENTITY_COLUMNS, ""),
    **dict.fromkeys(["field", "lab", "institution", *CONNECTION_COLUMNS], 0),
    "registered_at": NULL_TIME,
    "days_to_first_use": 0.0,  # From registration.
    "duration_factor": 1.0,  # Multiplies this person's review durations.
    "leniency": 0.0,
    "invitation_weight": 0.0,  # Relative probability of being invited to review.
}
SUBMISSION_DEFAULTS = {
    **dict.fromkeys(["journal", "section", "submitter", "editor", "decision", "previous", "related"], -1),
    **dict.fromkeys(["submitted_at", "revision_requested_at", "decided_at", "published_at"], NULL_TIME),
    **dict.fromkeys(["field", "ip", "device"], 0),
    **dict.fromkeys(["kind", "case"], ""),  # As in truth.csv; empty for a clean submission.
    "article_type": "",  # A key of TITLE_PREFIXES, or empty for a research article.
    "reserved": False,  # Already used by a misconduct case or a benign pattern.
    **dict.fromkeys(["chinese", "translated", "structured"], False),
    **TEXT_DEFAULTS,
}
AUTHORSHIP_DEFAULTS = {
    **dict.fromkeys(["submission", "person"], -1),
    "position": 0,
    **dict.fromkeys(["added_at", "removed_at"], NULL_TIME),
}
REVIEW_DEFAULTS = {
    **dict.fromkeys(["submission", "reviewer", "recommendation"], -1),
    "assignment": -1,  # One reviewer on one submission across all rounds, identified by its first row.
    **dict.fromkeys(REVIEW_TIME_COLUMNS, NULL_TIME),
    **dict.fromkeys(["suggested", "declined", "deleted", "positive_tone"], False),
    "manipulated": False,  # Written as part of a misconduct case.
    **dict.fromkeys(["round", "word_count", "ip", "device"], 0),
    **TEXT_DEFAULTS,
}


def hash_to_code(keys: Array, salt: Array | int) -> Array:
    """Hash each key and salt to a synthetic IP address or device code."""
    return MIN_SYNTHETIC_CODE + hash_to_integer(keys, salt) % (CODE_LIMIT - MIN_SYNTHETIC_CODE)
