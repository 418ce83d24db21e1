"""Mills of 30 papers by unrelated teams. Each should be one case, though no single link covers all 30."""

from ..log_editor import YEAR, LogEditor

SCHEME = "mills"
MILL_SIZE = 30
ACCOUNT_COUNT = 4  # The reviewer accounts of a mill.
RECYCLED_REPORT_COUNT = 3
BROKER_DOMAIN = "scholar-mailbox-service.net"
BROKER_MAILBOX_COUNT = 5
EDITOR_COUNT = 2
TURNAROUND_FACTOR = 0.15


def plant_mills(log: LogEditor) -> None:
    is_suitable = log.contacts["person_id"].notna() & (log.anonymous_report_counts > 0)

    submission_ids = log.reserve_submissions(MILL_SIZE, YEAR, is_suitable)
    _assign_mill_reviewers(log, submission_ids)
    for index, submission_id in enumerate(submission_ids):
        contact = log.people[log.contacts.at[submission_id, "person_id"]]
        contact["email"] = f"manuscript{index % BROKER_MAILBOX_COUNT + 1}@{BROKER_DOMAIN}"
    log.label_group(submission_ids, SCHEME, "broker_mailboxes", misconduct=True)

    submission_ids = log.reserve_submissions(MILL_SIZE, YEAR, log.anonymous_report_counts > 0)
    _assign_mill_reviewers(log, submission_ids)
    editor_ids = [log.create_person() for _ in range(EDITOR_COUNT)]
    for submission_id in submission_ids:
        log.set_editor(submission_id, log.choose(editor_ids))
        log.scale_turnaround(submission_id, TURNAROUND_FACTOR)
    log.label_group(submission_ids, SCHEME, "complicit_editors", misconduct=True)

    submission_ids = log.reserve_submissions(MILL_SIZE, 3 * YEAR, same_topic=True)
    head_id = log.create_person()
    member_ids = [log.create_person(head_id, email=None) for _ in range(MILL_SIZE // 3)]
    for submission_id in submission_ids:
        log.set_last_author(submission_id, head_id)
        log.bylines[submission_id][0] = log.choose(member_ids)
    log.label_group(submission_ids, SCHEME, "large_lab", misconduct=False)


def _assign_mill_reviewers(log: LogEditor, submission_ids: list[str]) -> None:
    """Give each submission one report from a few accounts, which recycle a few real reports."""
    reviewer_ids = [log.create_person() for _ in range(ACCOUNT_COUNT)]
    indices = [
        log.assign_reviewer(submission_id, log.choose(reviewer_ids)) for submission_id in submission_ids
    ]
    reports = sorted(log.reviews.loc[indices, "text"], key=len)[MILL_SIZE // 4 :][:RECYCLED_REPORT_COUNT]
    log.reviews.loc[indices, "text"] = [log.choose(reports) for _ in indices]
