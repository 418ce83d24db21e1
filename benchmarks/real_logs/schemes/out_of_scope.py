"""Papers outside the journal's subject, accepted at ordinary speed (Hindawi's special issues, 2021-22)."""

from ..log_editor import YEAR, LogEditor

SCHEME = "out_of_scope"
ISSUE_DAYS = 150
# Machine-learning papers that match this are near enough to biology to be in scope.
BIOLOGY_TERMS = "brain|neuro|biolog|protein|cortex|cortical|genom|molecul|spiking|medic|clinic"
# Variant: a pattern for the foreign titles, the counts of foreign and in-scope papers, and whether they form
# a section. Topics differ between variants, so that one variant does not make another's topic usual.
VARIANTS = {
    "whole_issue": ("translation|language|text", 18, 0, True),
    "most_of_an_issue": ("convex|convergence|gradient", 14, 8, True),
    "issue_of_mixed_topics": ("adversarial|graph|compression|federated|quantiz", 16, 0, True),
    "one_editor_without_an_issue": ("reinforcement|policy", 12, 0, False),
}
HONEST_ISSUE_SIZE = 16


def plant_out_of_scope_issues(log: LogEditor) -> None:
    texts = log.foreign_texts
    is_foreign = ~(texts["title"] + " " + texts["abstract"]).str.contains(BIOLOGY_TERMS, case=False)
    is_interdisciplinary = texts["title"].str.contains(BIOLOGY_TERMS, case=False)
    used_indices: set[int] = set()

    def replace_texts(submission_ids: list[str], candidate_indices: list[int]) -> None:
        indices = log.sample(sorted(set(candidate_indices) - used_indices), len(submission_ids))
        used_indices.update(indices)
        log.submissions.loc[submission_ids, "abstract"] = texts.loc[indices, "abstract"].tolist()
        log.submissions.loc[submission_ids, "title"] = texts.loc[indices, "title"].str.capitalize().tolist()

    for variant, (pattern, foreign_count, in_scope_count, has_section) in VARIANTS.items():
        submission_ids = log.reserve_submissions(foreign_count + in_scope_count, ISSUE_DAYS)
        _assign_guest_editor(log, submission_ids, has_section=has_section)
        has_topic = texts["title"].str.contains(pattern, case=False)
        replace_texts(submission_ids[:foreign_count], list(texts.index[is_foreign & has_topic]))
        log.label_group(submission_ids[:foreign_count], SCHEME, variant, misconduct=True)
        log.label_group(submission_ids[foreign_count:], SCHEME, "in_scope_part_of_an_issue", misconduct=False)

    for _ in range(2):
        submission_ids = log.reserve_submissions(HONEST_ISSUE_SIZE, ISSUE_DAYS, same_topic=True)
        _assign_guest_editor(log, submission_ids, has_section=True)
        log.label_group(submission_ids, SCHEME, "themed_issue", misconduct=False)

    submission_ids = log.reserve_submissions(HONEST_ISSUE_SIZE, ISSUE_DAYS)
    _assign_guest_editor(log, submission_ids, has_section=True)
    replace_texts(submission_ids, list(texts.index[is_interdisciplinary]))
    log.label_group(submission_ids, SCHEME, "interdisciplinary_issue", misconduct=False)

    submission_ids = log.reserve_submissions(HONEST_ISSUE_SIZE // 2, 8 * YEAR)
    replace_texts(submission_ids, list(texts.index[is_interdisciplinary]))
    log.label_group(submission_ids, SCHEME, "isolated_interdisciplinary_paper", misconduct=False)

    submission_ids = log.reserve_submissions(HONEST_ISSUE_SIZE, 2 * YEAR, same_topic=True)
    log.submissions.loc[submission_ids, "section"] = "Emerging Topics"
    log.label_group(submission_ids, SCHEME, "new_section", misconduct=False)


def _assign_guest_editor(log: LogEditor, submission_ids: list[str], *, has_section: bool) -> None:
    editor_id = log.create_person()
    for submission_id in submission_ids:
        log.set_editor(submission_id, editor_id)
    if has_section:
        subject = log.submissions.at[submission_ids[0], "section"]
        name = f"Special Issue {log.rng.integers(1000, 10000)}: Advances in {subject}"
        log.submissions.loc[submission_ids, "section"] = name
