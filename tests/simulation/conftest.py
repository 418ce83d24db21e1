from itertools import pairwise

import pandas as pd
import pytest

from pseudosiamese.simulation.publisher import draw_publisher


@pytest.fixture(scope="session")
def publisher():
    """A bilingual publisher with every column and many cases of each kind of misconduct."""
    return draw_publisher(6000, 6, misconduct=0.15, complete=True)


@pytest.fixture(scope="session")
def submissions(publisher):
    return publisher.tables["submissions"].merge(publisher.truth).set_index("submission_id")


@pytest.fixture(scope="session")
def author_sets(publisher):
    return publisher.tables["authorships"].groupby("submission_id")["person_id"].agg(set)


@pytest.fixture(scope="session")
def assert_consistent():
    """Return a function that asserts referential integrity and chronological order."""

    def assert_tables_consistent(tables):
        submissions, reviews = tables["submissions"], tables["reviews"]
        assert submissions["submission_id"].is_unique
        assert tables["people"]["person_id"].is_unique
        assert not tables["authorships"].duplicated(["submission_id", "person_id"]).any()
        for table in tables.values():
            for column in table.filter(like="_id"):
                valid_ids = (
                    submissions["submission_id"]
                    if column in ("submission_id", "previous_id")
                    else tables["people"]["person_id"]
                )
                assert table[column].dropna().isin(valid_ids).all(), column
        assert (submissions["decision"].isna() == submissions["decided_at"].isna()).all()
        assert (submissions["decision"][submissions["published_at"].notna()] == "accept").all()
        assert (reviews["completed_at"].isna() == reviews["recommendation"].isna()).all()
        assert (reviews["completed_at"].isna() == reviews["text"].isna()).all()
        authors = tables["authorships"].merge(submissions).merge(tables["people"])
        reviews = reviews.merge(submissions)
        for table, order in (
            (submissions, ["submitted_at", "decided_at", "published_at"]),
            (reviews, ["submitted_at", "invited_at", "responded_at", "completed_at"]),
            (authors, ["submitted_at", "added_at", "removed_at"]),
            (tables["events"].merge(tables["people"]), ["registered_at", "at"]),
        ):
            for earlier, later in pairwise(order):
                assert not (table[earlier] > table[later] + pd.Timedelta(seconds=1)).any(), (earlier, later)

    return assert_tables_consistent
