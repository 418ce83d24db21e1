"""Detection of new findings on a submission that has no verdict, which put its case in the digest.

Scores, figures and case ids drift between runs and change with the model, so none of them is compared.
A finding is unseen if its signal has had no significant finding with these people on this submission, or if
its first related submission has not been related to this one before. Unseen findings are new evidence if
one is notable, or if several together could flag a submission. The hashes are stored: do not change them.
After a verdict, ``verdict_changes`` decides instead.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from xxhash import xxh3_64_intdigest

from db.repositories.review_state import FlagHistory
from db.repositories.scores import Finding

MIN_SIGNIFICANT_SURPRISAL = 4.0  # Weaker findings appear and disappear as the baselines move.
MIN_NOTABLE_SURPRISAL = math.log(1000)  # Rarer than one honest submission in a thousand.
MIN_COMBINED_SURPRISAL = 9.0  # The sum over signals that could flag a submission.


def hash_seen_evidence(findings: Iterable[Finding]) -> set[int]:
    """Return the hashes of everything that a reader of ``findings`` has seen, all related ids included."""
    hashes: set[int] = set()
    for finding in findings:
        hashes.update(map(_hash_text, finding.related), hash_significant_evidence([finding]))
    return hashes


def hash_significant_evidence(findings: Iterable[Finding]) -> set[int]:
    """Return the hashes of each significant finding's signal and people, and of its first related id."""
    return {
        _hash_text(text)
        for finding in findings
        if finding.surprise >= MIN_SIGNIFICANT_SURPRISAL
        for text in (
            f"{finding.signal}\n{finding.person_id or ''}\n{finding.other_person_id or ''}",
            *finding.related[:1],
        )
    }


def find_new_findings(findings: Iterable[Finding], seen_hashes: Collection[int]) -> list[Finding]:
    """Return the unseen findings if together they count as new evidence, and otherwise none."""
    unseen = [
        finding for finding in findings if not hash_significant_evidence([finding]).issubset(seen_hashes)
    ]
    # Each signal counts once, by its strongest finding.
    ascending = sorted(unseen, key=lambda finding: finding.surprise)
    surprisals = {finding.signal: finding.surprise for finding in ascending}.values()
    if unseen and (max(surprisals) >= MIN_NOTABLE_SURPRISAL or sum(surprisals) >= MIN_COMBINED_SURPRISAL):
        return unseen
    return []


def parse_verdict_findings(evidence: Mapping[str, Any]) -> list[Finding]:
    """Return the findings in the ``evidence`` that was stored with a verdict."""
    return [Finding(**fields) for fields in evidence["findings"]]


def update_flag_history(previous: FlagHistory | None, findings: list[Finding], run_id: int) -> FlagHistory:
    """Return a flagged submission's history after run ``run_id``: ``previous`` itself if nothing is new."""
    if previous is None:
        return FlagHistory(run_id, run_id, sorted(hash_seen_evidence(findings)))
    first_run, _, seen_hashes = previous
    if find_new_findings(findings, seen_hashes):
        return FlagHistory(first_run, run_id, sorted(hash_seen_evidence(findings).union(seen_hashes)))
    return previous


def _hash_text(text: str) -> int:
    """Return a 48-bit hash."""
    return xxh3_64_intdigest(text.encode()) >> 16
