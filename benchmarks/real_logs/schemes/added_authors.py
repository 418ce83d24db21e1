"""Sold authorship: buyers join the byline at revision (Abalkina, Learned Publishing 2023)."""

from ..log_editor import YEAR, LogEditor

SCHEME = "added_authors"
GROUP_COUNT = 2
# Variant: submissions per group, recurring buyers in the group and per submission, and one-time buyers per
# submission. Every buyer is from another institution.
VARIANTS = {
    "same_outsiders": (6, 3, 3, 0),
    "pool_of_buyers": (10, 7, 2, 0),
    "one_recurring_buyer": (5, 1, 1, 2),
    "one_time_buyers": (6, 0, 0, 4),
}
FIRST_POSITION_PROBABILITY = 0.5  # That a submission's first position is among those sold.
# The assumed share of all submissions that honestly gain an author. Without them any addition would be rare.
BACKGROUND_RATE = 0.12
LOOK_ALIKE_COUNT = 16
FACILITY_SUBMISSION_COUNT = 6


def plant_added_authors(log: LogEditor) -> None:
    for variant, (submission_count, pool_size, recurring_count, one_time_count) in VARIANTS.items():
        for _ in range(GROUP_COUNT):
            pool = [log.create_person(email=None) for _ in range(pool_size)]
            submission_ids = log.reserve_submissions(submission_count, 3 * YEAR // 2)
            for submission_id in submission_ids:
                buyer_ids = log.sample(pool, recurring_count)
                buyer_ids += [log.create_person(email=None) for _ in range(one_time_count)]
                sells_first_position = log.rng.random() < FIRST_POSITION_PROBABILITY
                _add_authors(log, submission_id, buyer_ids, as_first_author=sells_first_position)
            log.label_group(submission_ids, SCHEME, variant, misconduct=True)

    submission_ids = log.reserve_submissions(LOOK_ALIKE_COUNT, 6 * YEAR)
    for submission_id in submission_ids:
        lab_id = log.choose(log.scholar_ids)
        member_ids = [log.create_person(lab_id, email=None) for _ in range(log.choose([2, 3, 4]))]
        _add_authors(log, submission_id, member_ids)
    log.label_group(submission_ids, SCHEME, "collaborating_lab", misconduct=False)

    for _ in range(GROUP_COUNT):
        _plant_core_facility(log)
        statistician_id = log.create_person(email=None)
        submission_ids = log.reserve_submissions(4, 4 * YEAR, same_topic=True)
        for submission_id in submission_ids:
            _add_authors(log, submission_id, [statistician_id])
        log.label_group(submission_ids, SCHEME, "specialist_of_one_topic", misconduct=False)

    has_middle_authors = log.author_counts >= 4
    background_count = min(
        round(BACKGROUND_RATE * len(log.submissions)), (log.is_available & has_middle_authors).sum()
    )
    submission_ids = log.reserve_submissions(background_count, 100 * YEAR, has_middle_authors)
    for submission_id in submission_ids:
        log.added_authors[submission_id] = log.sample(log.bylines[submission_id][1:-1], log.choose([1, 1, 2]))
    log.label_group(submission_ids[:LOOK_ALIKE_COUNT], SCHEME, "real_coauthor", misconduct=False)


def _plant_core_facility(log: LogEditor) -> None:
    """Plant one staff scientist who joins unrelated papers of their own institution."""
    domains = log.contacts["domain"].where(log.is_available)
    domain_counts = domains[domains.str.contains(r"\.edu|\.ac\.", na=False)].value_counts()
    domain = log.choose(domain_counts.index[:5])
    count = min(FACILITY_SUBMISSION_COUNT, domain_counts[domain])
    submission_ids = log.reserve_submissions(count, 3 * YEAR, domains == domain)
    scientist_id = log.create_person(log.contacts.at[submission_ids[0], "person_id"], email=None)
    for submission_id in submission_ids:
        _add_authors(log, submission_id, [scientist_id])
    log.label_group(submission_ids, SCHEME, "core_facility", misconduct=False)


def _add_authors(
    log: LogEditor, submission_id: str, person_ids: list[str], *, as_first_author: bool = False
) -> None:
    byline = log.bylines[submission_id]
    for index, person_id in enumerate(person_ids):
        byline.insert(
            0 if as_first_author and index == 0 else int(log.rng.integers(1, len(byline))), person_id
        )
    log.added_authors[submission_id] = person_ids
