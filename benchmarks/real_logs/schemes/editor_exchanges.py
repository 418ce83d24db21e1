"""Editors who handle and accept each other's papers (Richardson et al., PNAS 2025)."""

from itertools import permutations

from ..log_editor import YEAR, LogEditor

SCHEME = "editor_exchanges"
# Variant: the (author, editor) pairs of member indices, one per submission, and the turnaround factor.
VARIANTS = {
    "pair": ([(0, 1), (1, 0)] * 4, 1.0),
    "fast_pair": ([(0, 1), (1, 0)] * 3, 0.3),
    "cycle_of_three": ([(0, 1), (1, 2), (2, 0)] * 3, 1.0),
    "clique_of_four": (list(permutations(range(4), 2)), 1.0),
}
GROUP_COUNT = 2
COLLUDER_LOAD = (3, 12)  # The range of the number of real submissions that a colluding editor handles.
BOARD_SIZE, BOARD_SUBMISSION_COUNT, BOARD_AUTHORED_COUNT = 4, 60, 12
SINGLE_EXCHANGE_COUNT = 6


def plant_editor_exchanges(log: LogEditor) -> None:
    used_editor_ids: set[str] = set()
    for variant, (pairs, turnaround_factor) in VARIANTS.items():
        for _ in range(GROUP_COUNT):
            submission_ids = log.reserve_submissions(len(pairs), 2 * YEAR)
            editor_ids = _choose_editors(log, submission_ids[0], max(max(pairs)) + 1, used_editor_ids)
            is_other = log.submissions["editor_id"].isin(editor_ids) & log.is_available
            log.label_group(is_other.index[is_other], SCHEME, "same_editors_other_authors", misconduct=False)
            for submission_id, (author_index, editor_index) in zip(submission_ids, pairs, strict=True):
                log.set_last_author(submission_id, editor_ids[author_index])
                log.set_editor(submission_id, editor_ids[editor_index])
                log.scale_turnaround(submission_id, turnaround_factor)
            log.label_group(submission_ids, SCHEME, variant, misconduct=True)
    _plant_small_board(log)
    for _ in range(SINGLE_EXCHANGE_COUNT):
        _plant_single_exchange(log, used_editor_ids)


def _choose_editors(log: LogEditor, submission_id: str, count: int, used_editor_ids: set[str]) -> list[str]:
    """Return `count` real editors who are active near the date of `submission_id`, and mark them as used."""
    submissions = log.submissions
    loads = submissions.groupby("editor_id")["editor_id"].transform("size")
    is_unmodified = log.is_available.groupby(submissions["editor_id"]).transform("all")
    is_suitable = loads.between(*COLLUDER_LOAD) & is_unmodified.eq(True)
    candidates = submissions[is_suitable & ~submissions["editor_id"].isin(used_editor_ids)]
    distances = (log.submitted_at[candidates.index] - log.submitted_at[submission_id]).abs()
    editor_ids = candidates.loc[distances.sort_values(kind="stable").index, "editor_id"].unique()[:count]
    if len(editor_ids) < count:
        raise ValueError(
            f"{SCHEME} needs more editors with {COLLUDER_LOAD} submissions. Use a larger sample."
        )
    used_editor_ids.update(editor_ids)
    return list(editor_ids)


def _plant_small_board(log: LogEditor) -> None:
    """Plant a section whose few editors handle all its submissions, including those of each other."""
    submission_ids = log.reserve_submissions(BOARD_SUBMISSION_COUNT, 4 * YEAR, same_topic=True)
    board_ids = [log.create_person() for _ in range(BOARD_SIZE)]
    log.submissions.loc[submission_ids, "section"] = (
        f"Topics in {log.submissions.at[submission_ids[0], 'section']}"
    )
    for index, submission_id in enumerate(submission_ids):
        editor_id, author_id = log.sample(board_ids, 2)
        log.set_editor(submission_id, editor_id)
        if index < BOARD_AUTHORED_COUNT:
            log.set_last_author(submission_id, author_id)
    log.label_group(submission_ids[:BOARD_AUTHORED_COUNT], SCHEME, "small_board", misconduct=False)


def _plant_single_exchange(log: LogEditor, used_editor_ids: set[str]) -> None:
    """Plant two editors of one topic who each handle one paper of the other, and publish with others too."""
    submission_ids = log.reserve_submissions(6, 4 * YEAR, same_topic=True)
    editor_ids = _choose_editors(log, submission_ids[0], 2, used_editor_ids)
    for index, submission_id in enumerate(submission_ids):
        log.set_last_author(submission_id, editor_ids[index % 2])
    for submission_id, editor_id in zip(submission_ids, reversed(editor_ids), strict=False):
        log.set_editor(submission_id, editor_id)
    log.label_group(submission_ids[:2], SCHEME, "single_exchange", misconduct=False)
