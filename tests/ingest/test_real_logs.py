def test_peerj_loads_completely_and_reloads_unchanged(desk, shared_data):
    first, second = (desk.ingest(shared_data / "logs" / "peerj") for _ in range(2))
    assert {name: counts.added for name, counts in first.counts.items()} == {
        "submissions": 8096,
        "reviews": 17676,
    }
    assert second.changed == 0
    assert first.not_run["quick_report"] == ["reviews.invited_at|reviews.responded_at"]


def test_plos_loads_completely_with_impossible_dates_blanked(desk, shared_data):
    load = desk.ingest(shared_data / "logs" / "plos", dry_run=True)
    assert load.counts["submissions"].added == 324_586
    # 55 decisions precede their submission. In 44 the publication does too, as in a back issue.
    assert (load.blanked["column"] == "decided_at").sum() == 55 - 44
