"""Email domains that imitate an institution's, or are disposable."""

from collections.abc import Callable

import pandas as pd

from ..log_editor import YEAR, LogEditor

SCHEME = "email_domains"
SUBMISSION_COUNT = 10  # Per variant.
ACADEMIC_DOMAIN = r"(?:^|\.)(?P<label>[a-z-]{3,})\.(?P<suffix>edu|(?:ac|edu)\.[a-z]{2})$"
MIN_DOMAIN_USERS = 5  # An imitated domain has this many people, so that the log shows the real one.
MIN_MISSPELLED_LENGTH = 6  # One edit to a shorter label often gives another real institution's.
OPEN_SUFFIXES = ("com", "org", "net", "info", "co", "cc")  # Anyone can register under these.
DISPOSABLE_DOMAINS = (
    *("mailinator.com", "guerrillamail.com", "yopmail.com", "10minutemail.com", "sharklasers.com"),
    *("trashmail.com", "maildrop.cc", "getnada.com", "dispostable.com", "mohmal.com", "mailnesia.com"),
    *("throwawaymail.com", "fakeinbox.com", "tempr.email", "linshiyouxiang.net", "emailondeck.com"),
)
FREE_MAIL_DOMAINS = ("gmail.com", "163.com", "qq.com", "yandex.ru", "protonmail.com", "naver.com", "gmx.de")
SUBDOMAINS = ("neuro", "biochem", "med", "mail", "lifesci", "student")
HOSPITAL_DOMAINS = ("{}health.org", "{}medicine.org", "{}hospital.org", "{}childrens.org")

DomainFactory = Callable[[LogEditor, str, str], str]  # From the real domain's label and suffix.


def _imitate_suffix(log: LogEditor, label: str, suffix: str) -> str:
    """Return a domain such as `yale-edu.org`, `yaleedu.net` or `ucl-ac-uk.com`."""
    separator = log.choose(["-", "-", ""])
    parts = suffix.split(".")[: log.choose([1, 2])]
    return f"{separator.join([label, *parts])}.{log.choose(OPEN_SUFFIXES)}"


def _misspell_label(log: LogEditor, label: str, suffix: str) -> str:
    """Return the domain with one letter of `label` deleted, doubled, or replaced by a similar one."""
    index = int(log.rng.integers(1, len(label) - 1))
    letter = label[index]
    homoglyphs = {"l": "1", "i": "l", "o": "0", "m": "rn", "w": "vv"}
    return (
        f"{label[:index]}{homoglyphs.get(letter, log.choose(['', letter * 2]))}{label[index + 1 :]}.{suffix}"
    )


def _choose_disposable_domain(log: LogEditor, label: str, suffix: str) -> str:
    return log.choose(DISPOSABLE_DOMAINS)


def _choose_free_mail_domain(log: LogEditor, label: str, suffix: str) -> str:
    return log.choose(FREE_MAIL_DOMAINS)


def _choose_other_institution(log: LogEditor, label: str, suffix: str) -> str:
    return log.people[log.choose(log.scholar_ids)]["email"].partition("@")[2]


# Variant: whether it is misconduct, and its domain.
AUTHOR_VARIANTS: dict[str, tuple[bool, DomainFactory]] = {
    "author_imitated_suffix": (True, _imitate_suffix),
    "author_misspelled": (True, _misspell_label),
    "author_disposable": (True, _choose_disposable_domain),
    "department": (False, lambda log, label, suffix: f"{log.choose(SUBDOMAINS)}.{label}.{suffix}"),
    "alumni": (False, lambda log, label, suffix: f"alumni.{label}.{suffix}"),
    "hospital": (False, lambda log, label, suffix: log.choose(HOSPITAL_DOMAINS).format(label)),
    "previous_employer": (False, _choose_other_institution),
    "author_free_mail": (False, _choose_free_mail_domain),
}
REVIEWER_VARIANTS: dict[str, tuple[bool, DomainFactory]] = {
    "reviewer_imitated_suffix": (True, _imitate_suffix),
    "reviewer_disposable": (True, _choose_disposable_domain),
    "reviewer_free_mail": (False, _choose_free_mail_domain),
}


def plant_email_domains(log: LogEditor) -> None:
    domains = _parse_academic_domains(log.host_people["email"].str.partition("@")[2].str.lower())
    contact_domains = domains.reindex(log.contacts["person_id"]).set_axis(log.contacts.index)
    label_lengths = contact_domains["label"].str.len()
    for variant, (misconduct, create_domain) in AUTHOR_VARIANTS.items():
        mask = label_lengths >= (MIN_MISSPELLED_LENGTH if create_domain is _misspell_label else 1)
        submission_ids = log.reserve_submissions(SUBMISSION_COUNT, 2 * YEAR, mask)
        for submission_id in submission_ids:
            domain = create_domain(log, *contact_domains.loc[submission_id])
            log.set_email_domain(log.contacts.at[submission_id, "person_id"], domain)
        log.label_group(submission_ids, SCHEME, variant, misconduct=misconduct)
    for variant, (misconduct, create_domain) in REVIEWER_VARIANTS.items():
        submission_ids = log.reserve_submissions(SUBMISSION_COUNT, 2 * YEAR, log.anonymous_report_counts > 0)
        template_ids = log.sample(domains.index.intersection(log.scholar_ids), SUBMISSION_COUNT)
        for submission_id, template_id in zip(submission_ids, template_ids, strict=True):
            reviewer_id = log.create_person(template_id)
            log.set_email_domain(reviewer_id, create_domain(log, *domains.loc[template_id]))
            log.assign_reviewer(submission_id, reviewer_id)
        log.label_group(submission_ids, SCHEME, variant, misconduct=misconduct)


def _parse_academic_domains(domains: pd.Series) -> pd.DataFrame:
    """Return `label` and `suffix` of the academic `domains` that `MIN_DOMAIN_USERS` people use."""
    parts = domains.str.extract(ACADEMIC_DOMAIN).dropna()
    return parts[parts.groupby(["label", "suffix"])["label"].transform("size") >= MIN_DOMAIN_USERS]
