import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pseudosiamese.simulation.planting import plant
from pseudosiamese.simulation.publisher import draw_publisher

pytestmark = pytest.mark.slow

REQUIRED_COLUMNS = {"submission_id", "submitted_at", "person_id", "at", "action"}


@pytest.fixture(scope="module")
def clean_tables():
    return draw_publisher(700, 4, misconduct=0, complete=True).tables


def test_plant_adds_five_kinds_and_preserves_other_submissions(clean_tables, assert_consistent):
    before = {name: table.copy() for name, table in clean_tables.items()}
    planted = plant(clean_tables, seed=1, share=0.15)
    assert_consistent(planted.tables)
    assert planted.truth["kind"].nunique() == 6
    assert (planted.truth["label"] == "misconduct").mean() == pytest.approx(0.15, abs=0.02)
    clean_ids = planted.truth.query("label == 'clean'")["submission_id"]
    for name, table in clean_tables.items():
        assert table.equals(before[name])
        assert not table.equals(planted.tables[name])
        if "submission_id" in table:
            old, new = (
                t[t["submission_id"].isin(clean_ids)].reset_index(drop=True)
                for t in (table, planted.tables[name])
            )
            pd.testing.assert_frame_equal(old, new)
    repeated = plant(clean_tables, seed=1, share=0.15)
    assert all(table.equals(repeated.tables[name]) for name, table in planted.tables.items())


@settings(max_examples=20)
@given(data=st.data(), seed=st.integers(0, 1000), dates_only=st.booleans())
def test_plant_preserves_null_columns_and_time_resolution(clean_tables, data, seed, dates_only):
    tables = {}
    for name, table in clean_tables.items():
        null_columns = data.draw(st.sets(st.sampled_from(sorted(set(table) - REQUIRED_COLUMNS))))
        table = table.assign(**{column: table[column].where(table.index < 0) for column in null_columns})
        if dates_only:
            table = table.assign(
                **{column: table[column].dt.normalize() for column in table.select_dtypes("datetime")}
            )
        tables[name] = table.head(0) if name != "submissions" and data.draw(st.booleans()) else table
    planted = plant(tables, seed, 0.1)
    assert (planted.truth["label"] == "misconduct").mean() > 0.05
    latest_time = max(
        table.select_dtypes("datetime").max().max()
        for table in tables.values()
        if len(table) and table.select_dtypes("datetime").notna().any(axis=None)
    )
    for name, table in planted.tables.items():
        assert table.notna().any().equals(tables[name].notna().any())
        for _, times in table.select_dtypes("datetime").items():
            assert not (times > latest_time + pd.Timedelta(seconds=1)).any()
            assert not (dates_only and times.dropna().dt.hour.any())


def test_plant_copies_peerj_titles_into_duplicates(shared_data):
    logs = shared_data / "logs" / "peerj"
    submissions = pd.read_csv(logs / "submissions.csv.gz", parse_dates=["submitted_at", "decided_at"])
    reviews = pd.read_csv(logs / "reviews.csv.gz", parse_dates=["completed_at"])
    planted = plant({"submissions": submissions, "reviews": reviews}, seed=0)
    assert planted.truth["kind"].nunique() == 6
    titles = planted.tables["submissions"].set_index("submission_id")["title"]
    copies = planted.truth.query("kind == 'duplicate'")
    assert (titles[copies["submission_id"]].to_numpy() == titles[copies["related"]].to_numpy()).mean() > 0.4
