"""Which flagged submissions share a case."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pseudosiamese.scoring.case_grouping import group_into_cases

WEAK, STRONG = 4.5, 12.0


def link_group(members, surprisal):
    """Link each member to the twelve nearest others, as a signal about a group does."""
    return [
        (member, surprisal, sorted(set(members) - {member}, key=lambda other: abs(other - member))[:12])
        for member in members
    ]


def compute_cases(links, submission_count):
    findings = pd.DataFrame(links, columns=["submission", "surprise", "related"])
    return group_into_cases(findings, np.ones(submission_count, bool))


def test_weakly_linked_group_of_thirty_is_one_case():
    assert set(compute_cases([*link_group(range(30), WEAK), (30, WEAK, [7])], 31)) == {0}


def test_shared_member_does_not_merge_two_groups():
    cases = compute_cases(link_group(range(10), WEAK) + link_group(range(9, 19), WEAK), 19)
    assert set(cases[:9]) == {0} and len(set(cases[10:])) == 1 and cases[10] != 0


def test_only_strong_links_are_transitive():
    weak_cases, strong_cases = (
        compute_cases([(later, surprisal, [earlier]) for earlier, later in pairwise(range(20))], 20)
        for surprisal in (WEAK, STRONG)
    )
    assert weak_cases[1] == 0 and np.bincount(weak_cases).max() <= 4
    assert set(strong_cases) == {0}
