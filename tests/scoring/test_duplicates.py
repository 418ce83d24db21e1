"""Duplicate submission detection. The abstracts here were written for these tests."""

import pytest

from etl.text.passages import find_matching_spans
from etl.text.sketch_cache import SketchCache
from etl.text.sketches import ABSTRACT_SKETCH

pytestmark = pytest.mark.slow

ORIGINAL = (
    "We followed 412 dairy cows on 9 alpine farms for two grazing seasons to learn whether hoof lesions "
    "depend on the slope of the pasture. Lameness was scored every 14 days, and GPS collars recorded the "
    "distance walked. Cows on slopes above 25 degrees had 1.8 times the odds of sole ulcers, while trimming "
    "in spring halved the risk. Daily milk yield fell by 2.3 kg in lame animals. Farmers should trim hooves "
    "before the herd is moved uphill and keep older cows on gentle ground."
)
TRIMMED = ORIGINAL.rsplit(". ", 2)[0] + "."
REWORDED = (
    "To find out if pasture slope affects hoof lesions, 412 dairy cows from 9 alpine farms were monitored "
    "across two grazing seasons. GPS collars logged walking distance and lameness was assessed at intervals "
    "of 14 days. Slopes steeper than 25 degrees raised the odds of sole ulcers 1.8 times, whereas spring "
    "trimming cut the risk by half. Lame cows gave 2.3 kg less milk daily. We advise hoof trimming before "
    "moving the herd uphill, and gentle ground for older cows."
)
TRANSLATED = (
    "为了解蹄部病变是否与牧场坡度有关，我们在两个放牧季跟踪了9个高山农场的412头奶牛。每14天对跛行评分一次，"
    "并用GPS项圈记录行走距离。坡度超过25度时，奶牛患蹄底溃疡的几率为1.8倍，而春季修蹄可使风险减半。"
    "跛行奶牛的日产奶量下降2.3 kg。农户应在牛群上山前修蹄，并把年老的奶牛留在平缓的地段。"
)
SAME_TOPIC = (
    "Rubber flooring is sold as a cure for lameness in housed dairy cattle, with little evidence. In a "
    "randomised trial in 31 lowland barns we compared rubber with grooved concrete over one winter. Digital "
    "dermatitis was no rarer on rubber, although animals took longer strides and showed more signs of heat. "
    "The investment is unlikely to be repaid by lower veterinary bills alone."
)
TEAM, OTHER_TEAM = ["a", "b"], ["y", "z"]
UNDECIDED = {"decision": None, "decided_at": None}


@pytest.fixture
def journal(journal, publisher):
    """A journal whose submissions have abstracts. The original is under review from day 400 to 490."""
    abstracts = publisher.tables["submissions"].merge(publisher.truth).query("label == 'clean'")
    abstracts = abstracts.loc[abstracts["look_alike"].fillna("") == "", "abstract"].dropna()
    for row, abstract in zip(journal.rows["submissions"], abstracts, strict=False):
        row["abstract"] = abstract
    journal.add_submission("FIRST", 400, authors=TEAM, abstract=ORIGINAL, days=90, decision="reject")
    return journal


@pytest.mark.parametrize(
    "text", [ORIGINAL, TRIMMED, REWORDED, TRANSLATED], ids=["verbatim", "trimmed", "reworded", "translated"]
)
@pytest.mark.parametrize(
    ("authors", "at"), [(TEAM, 420), (OTHER_TEAM, 700)], ids=["concurrent", "other team"]
)
def test_duplicate_is_flagged_and_linked_to_original(journal, text, authors, at):
    journal.add_submission(
        "SECOND", at, authors=authors, abstract=text, journal="Reports", reviewers=[], **UNDECIDED
    )
    flagged = journal.compute_scores().query("flagged")
    assert flagged["kind"].to_dict() == {"SECOND": "duplicate"}
    assert flagged.loc["SECOND", "related"].split(";")[0] == "FIRST"


@pytest.mark.parametrize(
    "columns",
    [
        {"at": 500, "authors": TEAM, "abstract": ORIGINAL, "journal": "Reports"},
        {"at": 460, "authors": TEAM, "abstract": REWORDED, "previous_id": "FIRST"},
        {"at": 420, "authors": TEAM, "abstract": SAME_TOPIC},
        {"at": 420, "authors": OTHER_TEAM, "abstract": SAME_TOPIC},
    ],
    ids=["resubmitted after a decision", "revision filed as new", "the team's next study", "same topic"],
)
def test_legitimate_second_submission_is_not_flagged(journal, columns):
    journal.add_submission("SECOND", **columns)
    assert not journal.compute_scores()["flagged"].any()


def test_find_matching_spans_returns_spans_of_both_texts():
    original_spans, reworded_spans = find_matching_spans(ORIGINAL, REWORDED)
    assert "412 dairy cows" in [ORIGINAL[start:end] for start, end in original_spans]
    assert "412 dairy cows" in [REWORDED[start:end] for start, end in reworded_spans]
    assert {"412", "GPS"} <= {
        TRANSLATED[start:end] for start, end in find_matching_spans(ORIGINAL, TRANSLATED)[1]
    }


def test_reasons_state_similarity_once_and_link_resubmission(journal):
    journal.add_submission("COPY", 700, authors=OTHER_TEAM, abstract=TRIMMED)
    journal.add_submission("AGAIN", 600, authors=TEAM, abstract=ORIGINAL)
    scores = journal.compute_scores()
    assert scores.loc["COPY", "reasons"].count("similarity") == 1
    assert scores.loc["AGAIN", "related"] == "FIRST" and not scores.loc["AGAIN", "flagged"]


def test_search_cache_computes_repeated_key_once():
    results = [b"second", b"first"]
    with SketchCache().open_search_cache(ABSTRACT_SKETCH) as get_or_compute:
        assert get_or_compute(1, results.pop) == get_or_compute(1, results.pop) == b"first"
    assert results == [b"second"]
