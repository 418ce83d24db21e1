"""Detection of the new evidence that reopens a closed case."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.repositories.scores import Finding
from pseudosiamese.review.evidence_changes import find_new_findings, hash_seen_evidence


def make_finding(signal, surprisal, person="P1", related=()):
    return Finding(signal, surprisal, person, None, list(related), {})


VERDICT_FINDINGS = [make_finding("copy", 12, related=["S1", "S2"]), make_finding("fast_review", 3)]


@pytest.mark.parametrize(
    ("current_findings", "expected"),
    [
        ([make_finding("copy", 16, related=["S2", "S1"])], False),
        ([make_finding("copy", 12, related=["S1", "S9"])], False),
        ([make_finding("copy", 12, related=["S9", "S1"])], True),
        ([make_finding("copy", 12, person="P2", related=["S1"])], True),
        ([make_finding("fast_review", 5)], False),
        ([make_finding("fast_review", 8)], True),
        ([make_finding(name, 3.5) for name in ("device", "lenient_review", "burst")], False),
        ([make_finding("device", 5), make_finding("device", 5, person="P2")], False),
        ([make_finding("device", 5), make_finding("lenient_review", 5)], True),
    ],
)
def test_find_new_findings_applies_surprisal_thresholds(current_findings, expected):
    assert bool(find_new_findings(current_findings, hash_seen_evidence(VERDICT_FINDINGS))) == expected


names = st.sampled_from("abc")
finding_lists = st.lists(st.builds(make_finding, names, st.floats(0, 20), names, st.lists(names)))


@given(finding_lists, finding_lists)
def test_find_new_findings_ignores_seen_findings(seen_findings, other_findings):
    assert find_new_findings(seen_findings, hash_seen_evidence(seen_findings + other_findings)) == []
