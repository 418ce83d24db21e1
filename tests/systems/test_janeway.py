from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from etl.extract.systems.detection import read_system
from pseudosiamese import InputError
from tests.systems.publisher import REVIEWS, SUBMISSIONS
from tests.systems.sources.janeway import build_janeway_tables
from tests.systems.sources.writers import create_reader_url

pytestmark = pytest.mark.slow

NOW = datetime(2024, 12, 1, 12, tzinfo=UTC)


def get_review(log, index):
    rows = log["reviews"].set_index(["submission_id", "reviewer_id"])
    return rows.loc[str(REVIEWS[index]["submission_id"]), str(REVIEWS[index]["reviewer_id"])]


def test_janeway_ignores_timestamps_not_set_by_reviewer(load_log):
    tables = build_janeway_tables(8)
    withdrawn, unaccepted, declined = tables["review_reviewassignment"][:3]
    withdrawn["decision"] = "withdrawn"
    unaccepted["date_accepted"] = unaccepted["date_complete"] - timedelta(milliseconds=3)
    declined["date_complete"] = declined["date_declined"]
    log = load_log(tables)
    assert get_review(log, 0)[["completed_at", "recommendation", "text"]].isna().all()
    assert list(get_review(log, 1)[["responded_at", "completed_at"]].notna()) == [False, True]
    assert get_review(log, 2)["declined"]
    assert pd.isna(get_review(log, 2)["completed_at"])


def test_janeway_skips_drafts_and_preprints_and_reads_revisions(load_log):
    tables = build_janeway_tables(7)
    tables["submission_article"][-1]["stage"] = "Unsubmitted"
    tables["submission_article"][-2]["journal_id"] = None
    tables["review_revisionrequest"] = [
        {"article_id": article_id, "date_requested": NOW} for article_id in (2, 21)
    ]
    decisions = load_log(tables)["submissions"].set_index("submission_id")["decision"]
    assert len(decisions) == len(SUBMISSIONS) - 2
    assert list(decisions[["2", "21"]]) == ["accept", "revise"]


def test_janeway_masks_ip_address_during_impersonation(load_log):
    tables = build_janeway_tables(8)
    entries = [
        (1, "Hijack Start", 1, 2, 25),
        (25, "Review Complete", 1, 1, 1),
        (26, "Review Complete", 26, 1, 1),
        (3, "Email", 3, 1, 1),
    ]
    tables["utils_logentry"] = [
        {
            "actor_id": actor,
            "date": NOW,
            "types": entry_type,
            "ip_address": f"192.0.2.{host}",
            "content_type_id": model,
            "object_id": target,
        }
        for actor, entry_type, host, model, target in entries
    ]
    events = load_log(tables)["events"].set_index("person_id")
    assert list(events["ip"][["25", "26"]].fillna("none")) == ["none", "192.0.2.26"]
    assert list(events.loc["26", ["action", "submission_id", "at"]]) == [
        "review",
        "1",
        NOW.replace(tzinfo=None),
    ]


@pytest.mark.parametrize("accepted_in_person", [False, True])
@pytest.mark.parametrize("ip_address", ["192.0.2.1", "192.0.2.200"], ids=["editor", "reviewer"])
def test_janeway_review_through_access_link_has_no_address_or_duration(
    load_log, ip_address, accepted_in_person
):
    tables, review = build_janeway_tables(8), REVIEWS[0]
    entries = [
        *((actor, "Email", NOW, f"198.51.100.{actor}") for actor in range(3, 9)),
        (1, "Review Request", review["invited_at"], "192.0.2.1"),
        (
            None,
            "Review request accepted",
            review["responded_at"],
            "192.0.2.200" if accepted_in_person else ip_address,
        ),
        (review["reviewer_id"], "Review Complete", review["completed_at"], ip_address),
        (review["reviewer_id"], "Email", review["completed_at"], ip_address),
    ]
    columns = ["actor_id", "types", "date", "ip_address"]
    tables["utils_logentry"] = [
        dict(zip(columns, entry, strict=True), content_type_id=1, object_id=1) for entry in entries
    ]
    log, by_editor = load_log(tables), ip_address == "192.0.2.1"
    addresses = log["events"].groupby("person_id")["ip"].count()
    assert (addresses["1"], addresses[str(review["reviewer_id"])]) == (1, 0 if by_editor else 2)
    has_times = accepted_in_person or not by_editor
    assert list(get_review(log, 0)[["invited_at", "responded_at", "completed_at"]].notna()) == [
        has_times,
        has_times,
        True,
    ]


def test_janeway_warns_of_denied_affiliation_and_form_tables(postgres_url, capsys):
    tables = build_janeway_tables(8) | {"review_frozenreviewformelement": [{"answer_id": 0, "kind": "text"}]}
    denied_tables = ["review_frozenreviewformelement", "core_controlledaffiliation"]
    read_system(create_reader_url(postgres_url, tables, denied_tables), time_zone=None)
    assert ", ".join(denied_tables) in " ".join(capsys.readouterr().err.split())


def test_janeway_raises_for_denied_author_table(postgres_url):
    url = create_reader_url(postgres_url, build_janeway_tables(7), ["submission_article_authors"])
    with pytest.raises(InputError, match="may not read submission_article_authors"):
        read_system(url, time_zone=None)


def test_janeway_article_type_prefers_override_to_section(load_log):
    tables = build_janeway_tables(8)
    tables["submission_section"][1]["jats_article_type"] = "research-article"
    tables["submission_article"][0]["jats_article_type_override"] = "correction"
    actual = load_log(tables)["submissions"].set_index("submission_id")["article_type"]
    assert list(actual[["1", "2", "3"]].fillna("")) == ["correction", "", "research-article"]
