"""The audit sample, and the coverage of its interval."""

import numpy as np
import pandas as pd
import pytest

from pseudosiamese.review.queue.recall_estimation import estimate_recall
from tests.review.clients import on_both_databases
from tests.review.publisher import SELF_REVIEWED

pytestmark = pytest.mark.slow

TRIAL_COUNT = 150


@on_both_databases
def test_audit_draws_unflagged_submissions_and_names_unaudited_journals(editor, create_editor):
    alpha_editor = create_editor("alpha@example.org", journals=["Alpha"])
    sample = alpha_editor.post("/api/audit").json()["sample"]
    assert len(sample) == 10 and not any(item["flagged"] for item in sample)
    editor.post_verdict(SELF_REVIEWED, "confirmed")
    for item, status in zip(sample, ["confirmed", "explained", "explained", "explained"], strict=False):
        editor.post_verdict(item["paper"]["id"], status)
    audit = editor.post("/api/audit").json()
    assert len({item["paper"]["id"] for item in audit["sample"]}) == 20
    # Alpha has four flags, at the precision of the one judged, and a quarter of 30 unflagged are missed.
    assert audit["recall"]["estimate"] == pytest.approx(4 / (4 + 30 / 4))
    assert audit["unaudited_journals"] == ["Beta zqx"]
    assert "95% interval" in editor.get("/audit").text


@pytest.mark.parametrize(
    "journals",
    [
        # Unflagged, missed rate, audited, flagged, judged, precision of the judged and of the unjudged.
        pytest.param([(3000, 0.005, 200, 200, 20, 0.9, 0.9)], id="most flags unjudged"),
        pytest.param([(3000, 0.02, 300, 200, 60, 0.9, 0.5)], id="strongest flags judged first"),
        pytest.param(
            [(300, 0.2, 200, 30, 30, 0.8, 0), (9000, 0.002, 40, 90, 90, 0.8, 0)], id="small journal"
        ),
        pytest.param([(1000, 0.03, 15, 20, 10, 0.7, 0.7)] * 20, id="twenty journals"),
    ],
)
def test_interval_covers_the_true_recall(journals):
    random, covered_count, widths = np.random.default_rng(1), 0, []
    unflagged, rate, audited, flagged, judged, precision, later_precision = map(
        np.array, zip(*journals, strict=True)
    )
    for _ in range(TRIAL_COUNT):
        all_missed, caught = random.binomial(unflagged, rate), random.binomial(judged, precision)
        all_caught = (caught + random.binomial(flagged - judged, later_precision)).sum()
        missed = random.hypergeometric(all_missed, unflagged - all_missed, audited)
        counts = {"unflagged": unflagged, "audited": audited, "missed": missed}
        recall = estimate_recall(
            pd.DataFrame(counts | {"flagged": flagged, "judged": judged, "caught": caught})
        )
        covered_count += recall.low <= all_caught / (all_caught + all_missed.sum()) <= recall.high
        widths.append(recall.high - recall.low)
    assert covered_count / TRIAL_COUNT >= 0.9
    assert np.median(widths) < 0.7
