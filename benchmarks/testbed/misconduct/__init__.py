"""The five kinds of misconduct. Each injector modifies the log for one case, and returns its submissions."""

from collections.abc import Callable
from dataclasses import dataclass

from ..editorial_log import EditorialLog, InsufficientSubmissionsError
from ..records import Submission
from .authors import inject_duplicate, inject_paper_mill
from .editors import inject_editor_misconduct
from .reviewers import inject_fake_reviewer, inject_review_ring

EXTRA_ATTEMPTS = 20  # Per kind, so that a small `target_count` tolerates failed injections.


@dataclass(frozen=True)
class MisconductKind:
    name: str  # The `kind` in truth.csv.
    inject_case: Callable[[EditorialLog, int], list[Submission]]
    fraction: float  # Of all misconduct submissions.
    min_case_size: int
    max_case_size: int


# Kinds that allow single-submission cases are last, so that they fill the remainder.
MISCONDUCT_KINDS = (
    MisconductKind("mill", inject_paper_mill, 0.26, 5, 16),
    MisconductKind("editor", inject_editor_misconduct, 0.19, 4, 14),
    MisconductKind("collusion", inject_review_ring, 0.17, 6, 14),
    MisconductKind("fake_reviewer", inject_fake_reviewer, 0.2, 1, 6),
    MisconductKind("duplicate", inject_duplicate, 0.18, 1, 1),
)


def inject_misconduct(log: EditorialLog, target_count: int) -> None:
    """Inject cases until `target_count` submissions are misconduct, or too few eligible ones remain."""
    injected_count, cumulative_target = 0, 0.0
    for kind in MISCONDUCT_KINDS:
        cumulative_target += kind.fraction * target_count
        for case_number in range(1, target_count + EXTRA_ATTEMPTS):
            remaining_count = round(cumulative_target) - injected_count
            case_size = min(log.rng.randint(kind.min_case_size, kind.max_case_size), remaining_count)
            if case_size < kind.min_case_size:
                break
            try:
                submissions = kind.inject_case(log, case_size)
            except InsufficientSubmissionsError:
                continue
            injected_count += len(submissions)
            for submission in submissions:
                submission.misconduct_kind, submission.case_id = kind.name, f"{kind.name}-{case_number}"
