import pytest

import pseudosiamese

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["peerj", "plos"])
def test_real_log_is_scored_reproducibly_with_few_flags(shared_data, tmp_path, name):
    db = tmp_path / "real.db"
    load = pseudosiamese.ingest(shared_data / "logs" / name, db=db)
    first, second = (pseudosiamese.score(db=db, all=True) for _ in range(2))
    assert len(first.table) == load.counts["submissions"].added
    assert first.table["score"].between(0, 1).all()
    assert first.flagged <= 0.005 * first.submissions
    assert {"self_review", "shared_device"} <= first.not_run.keys()
    assert first.table.equals(second.table)
