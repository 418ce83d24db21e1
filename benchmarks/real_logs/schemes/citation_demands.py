"""The same DOIs demanded in differently worded reports (Oviedo-García, Scientometrics 2024)."""

from collections.abc import Sequence

from ..log_editor import YEAR, LogEditor

SCHEME = "citation_demands"
SUBMISSION_COUNT = 8  # Per group.
GROUP_COUNT = 2
# Variant: the number of reviewer accounts (0: anonymous), of DOIs in the group, and of DOIs in each report.
VARIANTS = {
    "one_reviewer": (1, 3, 3),
    "several_accounts": (4, 3, 3),
    "anonymous": (0, 4, 4),
    "rotating_subset": (2, 6, 3),
}
# Look-alike: real references that many unrelated reviewers cite.
STANDARD_REFERENCES = {
    "reporting_guideline": ("the ARRIVE guidelines", ["10.1371/journal.pbio.3000410"]),
    "guideline_with_explanation": ("the PRISMA statement", ["10.1136/bmj.n71", "10.1136/bmj.n160"]),
    "standard_method": ("the DESeq2 method", ["10.1186/s13059-014-0550-8"]),
}
STANDARD_REFERENCE_COUNT = 14  # Submissions for each of those.

DOI_PATTERNS = ("10.1016/j.biopha.2011.{}", "10.3390/ijms12{}", "10.1007/s11033-011-{}-4", "10.1002/jcp.{}")
DOI_PREFIXES = ("", "doi:", "DOI: ", "doi: ", "https://doi.org/", "http://dx.doi.org/")
OPENINGS = (
    *("The introduction is thin.", "Recent work is missing.", "The discussion needs more context."),
    *("Some statements lack support.", "The bibliography is dated.", "One further point.", "Minor:", ""),
    *("Related studies have been overlooked.", "The background could be broadened.", "Finally:", ""),
)
REQUESTS = (
    *("Please cite {}.", "The authors should discuss {}.", "I suggest adding {} to the references."),
    *("See {}.", "It would help readers to mention {}.", "Consider {} when revising."),
    *("These must be included: {}.", "A comparison with {} would strengthen the paper."),
    *("The revised version ought to refer to {}.", "Useful sources here are {}.", "Have a look at {}."),
    *("I would expect {} to be acknowledged.", "Why is there no reference to {}?"),
)


def plant_citation_demands(log: LogEditor) -> None:
    has_report = log.anonymous_report_counts > 0
    for variant, (account_count, doi_count, demanded_count) in VARIANTS.items():
        for _ in range(GROUP_COUNT):
            reviewer_ids = [log.create_person() for _ in range(account_count)]
            dois = _generate_dois(log, doi_count)
            submission_ids = log.reserve_submissions(SUBMISSION_COUNT, YEAR, has_report)
            for index, submission_id in enumerate(submission_ids):
                reviewer_id = reviewer_ids[index % account_count] if reviewer_ids else None
                _add_request(log, submission_id, reviewer_id, log.sample(dois, demanded_count))
            log.label_group(submission_ids, SCHEME, variant, misconduct=True)

    for variant, (name, dois) in STANDARD_REFERENCES.items():
        submission_ids = log.reserve_submissions(STANDARD_REFERENCE_COUNT, 6 * YEAR, has_report)
        for index, submission_id in enumerate(submission_ids):
            _add_request(log, submission_id, log.create_person() if index % 2 else None, dois, name)
        log.label_group(submission_ids, SCHEME, variant, misconduct=False)

    reviewer_id = log.create_person()
    submission_ids = log.reserve_submissions(SUBMISSION_COUNT, 2 * YEAR, has_report, same_topic=True)
    for submission_id in submission_ids:
        _add_request(log, submission_id, reviewer_id, _generate_dois(log, 3))
    log.label_group(submission_ids, SCHEME, "different_references_each_time", misconduct=False)

    submission_ids = log.reserve_submissions(SUBMISSION_COUNT, 6 * YEAR, log.anonymous_report_counts > 1)
    for submission_id in submission_ids:
        dois = _generate_dois(log, 2)
        for _ in range(2):
            _add_request(log, submission_id, log.create_person(), dois)
    log.label_group(submission_ids, SCHEME, "reviewers_of_one_submission_agree", misconduct=False)


def _generate_dois(log: LogEditor, count: int) -> list[str]:
    return [log.choose(DOI_PATTERNS).format(log.rng.integers(10**5, 10**6)) for _ in range(count)]


def _add_request(
    log: LogEditor, submission_id: str, reviewer_id: str | None, dois: Sequence[str], name: str = ""
) -> None:
    """Insert a request to cite `dois`, optionally under `name`, between two sentences of a real report."""
    if reviewer_id:
        index = log.assign_reviewer(submission_id, reviewer_id)
    else:
        index = log.choose(log.get_anonymous_reports(submission_id))
    prefix = log.choose(DOI_PREFIXES)
    references = log.choose([", ", "; ", " and "]).join(prefix + doi for doi in dois)
    request = log.choose(REQUESTS).format(f"{name} ({references})" if name else references)
    sentences = log.reviews.at[index, "text"].split(". ")
    position = int(log.rng.integers(len(sentences) // 2, len(sentences)))
    sentences[position] = f"{log.choose(OPENINGS)} {request} {sentences[position]}".lstrip()
    log.reviews.at[index, "text"] = ". ".join(sentences)
