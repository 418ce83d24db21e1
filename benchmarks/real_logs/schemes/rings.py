"""Senior authors who review each other's papers (Littman, Communications of the ACM 2021)."""

from ..log_editor import YEAR, LogEditor

SCHEME = "rings"
GROUP_COUNT = 2
# Variant: members, submissions per member, members who review each submission, whether the reviewer is always
# the next member, reviews of outsiders per member, and the turnaround factor.
VARIANTS = {
    "pair": (2, 4, 1, True, 0, 1.0),
    "cycle_of_four": (4, 3, 1, True, 0, 1.0),
    "clique_of_five": (5, 2, 2, False, 0, 1.0),
    "fast_clique_that_also_reviews_outsiders": (4, 3, 2, False, 2, 0.4),
}
SPECIALITY_SIZE = 8
SINGLE_EXCHANGE_COUNT = 6


def plant_rings(log: LogEditor) -> None:
    has_reports = log.anonymous_report_counts >= 2
    for variant, (size, paper_count, reviewer_count, is_cycle, outside_count, factor) in VARIANTS.items():
        for _ in range(GROUP_COUNT):
            member_ids = [log.create_person() for _ in range(size)]
            submission_ids = log.reserve_submissions(
                size * (paper_count + outside_count), 2 * YEAR, has_reports
            )
            ring_ids, outside_ids = submission_ids[: size * paper_count], submission_ids[size * paper_count :]
            for index, submission_id in enumerate(ring_ids):
                author_id, *other_ids = member_ids[index % size :] + member_ids[: index % size]
                log.set_last_author(submission_id, author_id)
                log.scale_turnaround(submission_id, factor)
                for reviewer_id in other_ids[:1] if is_cycle else log.sample(other_ids, reviewer_count):
                    log.assign_reviewer(submission_id, reviewer_id)
            for index, submission_id in enumerate(outside_ids):
                log.assign_reviewer(submission_id, member_ids[index % size])
            log.label_group(ring_ids, SCHEME, variant, misconduct=True)
            log.label_group(outside_ids, SCHEME, "outsider_reviewed_by_a_member", misconduct=False)
    for _ in range(GROUP_COUNT):
        _plant_speciality(log)
    for _ in range(SINGLE_EXCHANGE_COUNT):
        _plant_single_exchange(log)


def _plant_speciality(log: LogEditor) -> None:
    """Plant a topic whose senior authors review its papers at random. Half of the papers are their own."""
    member_ids = [log.create_person() for _ in range(SPECIALITY_SIZE)]
    authored_count = 2 * SPECIALITY_SIZE
    has_report = log.anonymous_report_counts > 0
    submission_ids = log.reserve_submissions(2 * authored_count, 5 * YEAR, has_report, same_topic=True)
    for index, submission_id in enumerate(submission_ids):
        author_id = member_ids[index % SPECIALITY_SIZE]
        if index < authored_count:
            log.set_last_author(submission_id, author_id)
        log.assign_reviewer(submission_id, log.choose([each for each in member_ids if each != author_id]))
    log.label_group(submission_ids[:authored_count], SCHEME, "small_speciality", misconduct=False)


def _plant_single_exchange(log: LogEditor) -> None:
    """Plant two authors of one topic who each review the other once."""
    person_ids = [log.create_person(), log.create_person()]
    submission_ids = log.reserve_submissions(2, 4 * YEAR, log.anonymous_report_counts > 0, same_topic=True)
    for submission_id, author_id, reviewer_id in zip(
        submission_ids, person_ids, person_ids[::-1], strict=True
    ):
        log.set_last_author(submission_id, author_id)
        log.assign_reviewer(submission_id, reviewer_id)
    log.label_group(submission_ids, SCHEME, "single_exchange", misconduct=False)
