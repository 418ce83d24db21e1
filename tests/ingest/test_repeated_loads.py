"""Loading night after night."""

import numpy as np
import pandas as pd
import pytest

from etl.load.diff import RowCounts
from pseudosiamese import PseudosiameseError

pytestmark = pytest.mark.slow

PAPER = "submission_id,submitted_at\nA,2024-01-01\n"
REVIEW = "submission_id,reviewer_id,round,invited_at,completed_at,recommendation,text\n"


def test_a_second_load_changes_nothing_on_either_database(any_desk, publisher, publisher_log):
    first, second = any_desk.load(**publisher), any_desk.load(**publisher)
    assert second.counts == {name: RowCounts(0, 0, counts.added) for name, counts in first.counts.items()}
    assert not second.warnings
    any_desk.assert_holds(publisher_log)


@pytest.mark.parametrize("seed", range(2))
def test_partial_loads_in_any_order_equal_one_load(desk, publisher, publisher_log, seed):
    draws = {
        name: np.random.default_rng([seed, len(t)]).integers(3, size=len(t)) for name, t in publisher.items()
    }
    for piece in range(3):
        desk.load(**{name: table[draws[name] == piece] for name, table in publisher.items()})
    desk.assert_holds(publisher_log)


def export_as_of(publisher, day):
    """The export that the publisher would have made on that day."""
    papers, reviews = publisher["submissions"].copy(), publisher["reviews"].astype({"declined": "boolean"})
    papers.loc[~(papers["decided_at"] <= day), ["decision", "decided_at"]] = None
    papers.loc[papers["published_at"] > day, "published_at"] = None
    reviews.loc[~(reviews["completed_at"] <= day), ["completed_at", "recommendation", "text"]] = None
    reviews.loc[~(reviews["responded_at"] <= day), ["responded_at", "declined"]] = None
    return {
        "submissions": papers[papers["submitted_at"] <= day],
        "reviews": reviews[reviews["invited_at"] <= day],
        "events": publisher["events"][publisher["events"]["at"] <= day],
    }


@pytest.mark.parametrize("anonymous", [False, True])
def test_growing_exports_end_in_the_log_of_the_last_and_an_old_one_undoes_nothing(
    new_desk, publisher, anonymous
):
    if anonymous:
        publisher = publisher | {"reviews": publisher["reviews"].drop_duplicates().assign(reviewer_id=None)}
    days = publisher["submissions"]["submitted_at"].quantile([0.3, 0.5, 0.6, 1]).tolist()
    nightly, once = new_desk(), new_desk()
    loads = [nightly.load(**export_as_of(publisher, day)) for day in [*days, days[0]]]
    once.load(**export_as_of(publisher, days[-1]))
    nightly.assert_holds(once.log)
    assert loads[1].counts["reviews"].updated > 0
    assert any("older than the stored" in warning for warning in loads[-1].warnings)


def test_a_source_without_a_column_keeps_what_is_stored(any_desk, publisher, publisher_log):
    any_desk.load(**publisher)
    load = any_desk.load(
        submissions=publisher["submissions"].drop(columns="abstract").assign(decision=None),
        reviews=publisher["reviews"].drop(columns=["text", "reviewer_id"]).drop_duplicates(),
        events=publisher["events"].drop(columns="ip"),
    )
    assert load.changed == 0
    any_desk.assert_holds(publisher_log)


def test_a_column_that_arrives_later_fills_in_the_stored_rows(desk, publisher, publisher_log):
    fewer = {"events": ["ip", "device"], "reviews": ["text", "round"]}
    desk.load(**{name: table.drop(columns=fewer.get(name, [])) for name, table in publisher.items()})
    assert desk.load(**publisher).counts["events"].updated > 0
    desk.assert_holds(publisher_log)


def test_a_blank_reopens_a_submission_but_a_bad_cell_overwrites_nothing(desk):
    head = "submission_id,submitted_at,decision,decided_at\n"
    desk.load(submissions=head + "A,2024-01-01,reject,2024-02-01\nB,2024-01-02,accept,2024-02-02\n")
    load = desk.load(
        submissions=head + "A,2024-01-01,,\nB,2024-01-02,acept,2204-02-02\nC,2024-01-03,accept,2024-03-01"
    )
    assert desk.cells("submissions", "decision", "decided_at") == [
        (None, None),
        ("accept", "2024-02-02"),
        ("accept", "2024-03-01"),
    ]
    assert load.blanked[["row", "column", "cells"]].to_numpy().tolist() == [
        [3, "decision", "acept"],
        [3, "decided_at", "2204-02-02"],
    ]
    assert load.newest == pd.Timestamp("2024-03-01")


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_rows_with_one_id_the_later_is_used_and_the_other_set_aside(desk, order):
    rows = ["A,2024-01-01,T,revise,2024-02-01\n", "A,2024-01-01,,accept,2024-03-01\n"][::order]
    load = desk.load(submissions="submission_id,submitted_at,title,decision,decided_at\n" + "".join(rows))
    assert desk.cells("submissions", "title", "decision") == [("T", "accept")]
    assert load.set_aside["cells"].str.contains("decision: revise").tolist() == [True]


def test_orphan_rows_count_once_their_submission_loads(desk):
    load = desk.load(submissions=PAPER, reviews="submission_id,reviewer_id\nB,r\n")
    assert "not loaded, such as 'B'" in load.warnings[0]
    assert desk.column("reviews", "reviewer_id") == []
    desk.load(submissions="submission_id,submitted_at\nB,2024-01-02\n")
    assert desk.column("reviews", "reviewer_id") == ["r"]


@pytest.mark.parametrize(
    ("nights", "stored"),
    [
        pytest.param(["A,,1,,2024-02-01,,x\nA,,1,,2024-02-01,,y"] * 2, ["x", "y"], id="two on one day"),
        pytest.param(["A,,1,,2024-02-01,,x", "A,,1,,2024-02-01,,y"], ["x", "y"], id="those in pieces"),
        pytest.param(["A,,1,,2024-02-01,accept,\n" * 2] * 2, [None, None], id="two that look the same"),
        pytest.param([f"A,,1,,2024-02-01,,{'x' * 99}\n" * 2], ["x" * 99], id="one report repeated"),
        pytest.param(
            ["A,,1,2024-01-05,,,\n" * 2, "A,,1,2024-01-05,2024-02-01,accept,x"],
            ["x", None],
            id="one of two reports",
        ),
        pytest.param(
            ["A,,1,,2024-02-01,,Fine.", "A,,1,,2024-02-01,,Fine. PS"], ["Fine. PS"], id="a postscript"
        ),
        pytest.param(["A,,1,,2024-02-01,,x", "A,r,1,,2024-02-01,,x"], ["x"], id="signed later"),
        pytest.param(
            ["A,,1,2024-01-05,,,\nA,q,1,,,,", "A,r,1,2024-01-05,,,\nA,,2,,,,"], [None] * 4, id="not signed"
        ),
        pytest.param(["A,r,1,,2024-02-01,,x", "A,r,1,,2024-02-01,,y"], ["y"], id="a named report corrected"),
        pytest.param(
            ["A,r,1,2024-01-05,2024-02-01,,x", "A,r,1,2024-01-05,,,"], ["x"], id="an old invitation"
        ),
        pytest.param(["A,r,1,2024-01-05,,,\nA,r,1,2024-01-05,2024-02-01,,x"], ["x"], id="both in one file"),
        pytest.param(["A,r,,,2024-02-01,,x", "A,r,,,2024-04-01,,y"], ["x", "y"], id="rounds not numbered"),
        pytest.param(["A,r,1,,2024-02-01,,x", "A,r,1,2024-03-01,,,"], [None, "x"], id="invited again"),
    ],
)
def test_review_rows_are_matched_across_loads(desk, nights, stored):
    for rows in nights:
        desk.load(submissions=PAPER, reviews=REVIEW + rows)
    assert desk.column("reviews", "text") == stored


def test_logins_on_one_day_from_two_addresses_are_two_events(desk):
    for address in ("192.0.2.1", "192.0.2.2", "192.0.2.1"):
        desk.load(submissions=PAPER, events=f"person_id,at,action,ip\np,2024-01-01,login,{address}\n")
    assert desk.column("events", "ip") == ["192.0.2.1", "192.0.2.2"]


def test_changes_to_an_author_list_are_noticed_between_loads_and_kept(any_desk):
    def night(day, *authors):
        listed = "".join(f"A,{author},{position}\n" for position, author in enumerate(authors, 1))
        any_desk.load(
            submissions=f"{PAPER}{day},{day}\n", authorships="submission_id,person_id,position\n" + listed
        )
        return sorted(any_desk.cells("authorships", "person_id", "added_at", "removed_at"))

    night("2024-01-10", "ann", "bo")
    changed = [("ann", None, None), ("bo", None, "2024-02-01"), ("cy", "2024-02-01", None)]
    assert night("2024-02-01", "ann", "cy") == changed
    assert night("2024-03-01", "ann", "cy") == changed
    assert night("2024-01-10", "ann", "bo") == changed
    assert night("2024-04-01", "ann", "bo", "cy")[1] == ("bo", "2024-04-01", None)


def test_an_absent_author_is_not_removed_by_a_source_that_holds_only_changed_rows(desk):
    desk.load(submissions=PAPER, authorships="submission_id,person_id\nA,ann\nA,bo\n")
    desk.load(authorships="submission_id,person_id\nA,ann\n")
    assert desk.column("authorships", "removed_at") == [None, None]


def build_numbered_submissions(year, title):
    return "submission_id,submitted_at,title\n" + "".join(
        f"{n},{year}-01-0{n},{title} {n}\n" for n in (1, 2, 3)
    )


def test_another_systems_ids_are_refused_until_it_is_named(any_desk):
    any_desk.load(submissions=build_numbered_submissions(2020, "Bees"))
    with pytest.raises(PseudosiameseError, match=r"3 of the 3 ids.*--system NAME"):
        any_desk.load(submissions=build_numbered_submissions(2023, "Steel"))
    any_desk.load(
        {"system": "second"},
        submissions=build_numbered_submissions(2023, "Steel"),
        reviews="submission_id,reviewer_id\n1,r",
    )
    assert len(any_desk.log["submissions"]) == 6
    assert any_desk.cells("reviews", "submission_id", "reviewer_id") == [("second\x1f1", "second\x1fr")]
    assert (
        any_desk.load({"overwrite": True}, submissions=build_numbered_submissions(2023, "Steel")).changed == 3
    )


def test_ids_that_lost_their_zeros_are_refused(any_desk):
    any_desk.load(submissions="submission_id,submitted_at\n007,2024-01-01\n")
    with pytest.raises(PseudosiameseError, match="'7' is stored as '007'"):
        any_desk.load(submissions="submission_id,submitted_at\n7,2024-01-01\n")


def test_the_same_events_on_another_clock_are_refused(desk, publisher):
    desk.load(**publisher)
    with pytest.raises(PseudosiameseError, match="events would be stored twice"):
        desk.load({"time_zone": "Asia/Shanghai"}, **publisher)


def test_a_full_export_that_has_shrunk_is_warned_of_and_deletes_nothing(desk, publisher, publisher_log):
    desk.load(**publisher)
    assert "may be cut short" in desk.load(submissions=publisher["submissions"][:50]).warnings[0]
    desk.assert_holds(publisher_log)


def test_the_zone_and_the_date_order_are_remembered(desk):
    desk.load({"time_zone": "Asia/Shanghai"}, submissions="submission_id,submitted_at\nA,25/03/2024 12:00\n")
    load = desk.load(submissions="submission_id,submitted_at\nB,01/04/2024 12:00\n")
    assert desk.column("submissions", "submitted_at") == ["2024-03-25 04:00:00", "2024-04-01 04:00:00"]
    assert "read day-first, like earlier loads" in load.warnings[0]


def test_a_simulations_truth_and_unrelated_files_are_skipped(desk):
    load = desk.load(
        submissions=PAPER, truth="submission_id,label\nA,misconduct\n", scores="submission_id,score\nA,1\n"
    )
    assert list(load.counts) == ["submissions"]
    assert [warning.split()[0] for warning in load.warnings] == ["truth.csv", "scores.csv"]


def test_city_is_accepted_as_a_time_zone(desk):
    desk.load({"time_zone": "Amsterdam"}, submissions="submission_id,submitted_at\nA,2024-01-01 12:00\n")
    assert desk.column("submissions", "submitted_at") == ["2024-01-01 11:00:00"]
