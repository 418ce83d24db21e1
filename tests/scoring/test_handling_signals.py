"""The handling, editor, volume, edit, team and group signals, each with a positive and an honest control.

A scenario adds rows to a clean journal, as misconduct or with ``is_honest`` as its look-alike. The submission
under test is "X".
"""

from copy import deepcopy

import pandas as pd
import pytest

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.signals import SIGNALS
from tests.scoring.evidence import assert_counts_equal_evidence
from tests.scoring.journal import Journal, get_timestamp

pytestmark = pytest.mark.slow

SCENARIOS = {}
IDS = [*(f"X{number}" for number in range(7)), "X"]


def register_scenario(**expected_texts):
    """Register a scenario for each named signal, with a text that the signal's sentence must contain."""

    def add_scenario(function):
        SCENARIOS[function.__name__] = function, expected_texts
        return function

    return add_scenario


def add_series(journal, gap_days=9, **columns):
    for number, submission_id in enumerate(IDS):
        journal.add_submission(submission_id, 400 + gap_days * number, **columns)


@register_scenario(
    quick_acceptance="Accepted 6 days after submission",
    quick_editor="Of the 8 new manuscripts from these months that editor P accepted, 8 were",
    quick_section="Of the 8 new manuscripts from these months that were accepted in its section, 8 were",
    quick_publication="Published 1 day after acceptance",
)
def add_quick_issue(journal, is_honest):
    days = 110 if is_honest else 6
    add_series(journal, days=days, editor_id="guest", section="Special issue")
    for index, row in enumerate(journal.rows["submissions"]):
        wait_days = 1 if row["submission_id"] == "X" else 25 + index % 10
        row["published_at"] = row["decided_at"] + pd.Timedelta(days=wait_days)


@register_scenario(
    byline_burst="appear together on 7 new manuscripts", quick_byline="Of the 8 accepted new manuscripts"
)
def add_recurring_names(journal, is_honest):
    add_series(journal, days=6)
    for index, row in enumerate(journal.rows["submissions"]):
        unique_name = f"Name {chr(97 + index % 26)}{chr(97 + index // 26)}"
        is_recurring = row["submission_id"] in IDS
        # One recurring name may be many people's.
        names = ["Wei Wang", unique_name if is_honest else "Ada Oke"] if is_recurring else [unique_name]
        row["authors"] = "; ".join(names)


@register_scenario(own_paper="is one of its authors", guest_editors_share="is on 8 of its 8 papers")
def add_own_submissions(journal, is_honest):
    add_series(journal, authors=["other" if is_honest else "guest"], editor_id="guest", section="Issue")


@register_scenario(
    accepted_without_review="no completed review in the log; that is so of 0%",
    company_of_the_editor="7 stand out, such as S, most often for irregular editorial handling",
)
def add_unreviewed_acceptances(journal, is_honest):
    add_series(journal, reviewers=None if is_honest else [], days=5, editor_id="guest")


@register_scenario(accepted_against_reviews="2 of the 2 recommendations of the last round")
def add_opposed_acceptance(journal, is_honest):
    journal.add_submission("X", 400, reviewers=[])
    for reviewer in "rs":
        journal.add_review("X", reviewer, 403, 20, recommendation="reject")
    if is_honest:
        journal.add_review("X", "r", 440, 10, round=2, recommendation=None)


@register_scenario(handled_by_coauthor="are co-authors of S")
def add_coauthor_editor(journal, is_honest):
    journal.add_submission("joint", 300, authors=["a", "guest"])
    journal.add_submission("X", 400, authors=["a"], editor_id="E1" if is_honest else "guest")


@register_scenario(
    reviewer_on_editors_device="That is so on 8 of this editor's submissions",
    easy_ride="On 8 of 8 papers",
    editors_circle="handled 8 of the 8 manuscripts that reviewer Q",
)
def add_editors_reviewer(journal, is_honest):
    journal.add_person("guest")
    journal.add_event("guest", 399, device="editor-laptop", ip="93.5.5.5")
    add_series(journal, reviewers=None if is_honest else [], editor_id="guest")
    for number, submission_id in enumerate([] if is_honest else IDS):
        journal.add_review(submission_id, "puppet", 403 + 9 * number, 15, recommendation="accept")
        journal.rows["events"][-1].update(device="editor-laptop", ip="93.5.5.5")


@register_scenario(
    accepting_editor="accepted 8 of 8 decided submissions from these months; the journal accepts 30%"
)
def add_accepting_editor(journal, is_honest):
    add_series(journal, editor_id="guest")
    for index, row in enumerate(journal.rows["submissions"][: -1 if is_honest else -len(IDS)]):
        row["decision"] = "reject" if index % 4 else "accept"


@register_scenario(
    editor_and_author_keep_meeting="handled 8 of the 8 manuscripts by Q", submission_burst="is on 7 new"
)
def add_frequent_author(journal, is_honest):
    add_series(
        journal, 90 if is_honest else 9, authors=["a"], **({} if is_honest else {"editor_id": "guest"})
    )


@register_scenario(shared_dates="one of 8 papers")
def add_batch(journal, is_honest):
    add_series(journal, 0.1, days=None if is_honest else 50)


def add_late_authors(journal, count, at):
    journal.add_submission("X", 400, authors=["a", "b", *"cde"[:count]], days=100)
    for row in journal.rows["authorships"][-count:]:
        row["added_at"] = get_timestamp(at)


@register_scenario(authors_changed_after_acceptance="3 added and 0 removed")
def add_authors_after_acceptance(journal, is_honest):
    add_late_authors(journal, 3, 450 if is_honest else 520)


@register_scenario(authors_changed_in_review="3 added and 0 removed")
def add_authors_in_review(journal, is_honest):
    add_late_authors(journal, 3, 401 if is_honest else 450)


@register_scenario(late_edits="4 in all")
def add_late_edits(journal, is_honest):
    journal.add_submission("X", 400, authors=["a"], days=100, editor_id="guest")
    journal.add_person("guest")
    for at in range(510, 514):
        journal.add_event("guest" if is_honest else "a", at, "edit", submission_id="X")


@register_scenario(team_of_strangers="The 5 authors name 5 different institutions")
def add_unrelated_team(journal, is_honest):
    for number in range(40):
        journal.add_submission(f"T{number}", 15 * number, authors=list("fghij"), reviewers=[])
    journal.add_submission("X", 400, authors=list("abcde"))
    for person_id in "fgab" if is_honest else "fg":
        journal.add_person(person_id, affiliation="Lakeside University")


@register_scenario(third_party_submitter="in this way 8 times")
def add_third_party(journal, is_honest):
    add_series(journal, submitter_id="agent")
    journal.add_person("agent", name="NameXa" if is_honest else "An Agent")


def add_altered_series(journal, is_honest, **columns):
    """Add a series. Unless ``is_honest``, each of the others gets new authors after its acceptance."""
    add_series(journal, days=100, **columns)
    for number, submission_id in enumerate([] if is_honest else IDS[:-1]):
        for person_id in (f"{submission_id}{letter}" for letter in "uvw"):
            journal.add_person(person_id)
            journal.rows["authorships"].append(
                {
                    "submission_id": submission_id,
                    "person_id": person_id,
                    "added_at": get_timestamp(600 + number),
                }
            )


LATE_CHANGES = "7 stand out, such as S, most often for late changes to bylines or records"


@register_scenario(company_at_the_seat=LATE_CHANGES)
def add_series_from_one_device(journal, is_honest):
    add_altered_series(journal, is_honest)
    for number, submission_id in enumerate(IDS):
        journal.add_event(f"{submission_id}a", 400 + 9 * number, device="broker", ip="93.5.5.5")


@register_scenario(company_on_the_domain=LATE_CHANGES)
def add_series_from_one_domain(journal, is_honest):
    add_altered_series(journal, is_honest)
    for submission_id in IDS:
        journal.add_person(f"{submission_id}a", email=f"{submission_id}@papers-now.example")


@register_scenario(company_of_the_submitter=LATE_CHANGES)
def add_series_from_one_submitter(journal, is_honest):
    add_altered_series(journal, is_honest, submitter_id="agent")


@register_scenario(
    company_of_an_author=LATE_CHANGES,
    company_of_a_reviewer=LATE_CHANGES,
)
def add_series_with_common_people(journal, is_honest):
    add_altered_series(journal, is_honest, authors=["a"], reviewers=["r"])


@pytest.fixture(scope="module")
def clean_journal():
    return Journal(None)


def format_sentences(snapshot, signal_name):
    signal = SIGNALS[signal_name]
    assert_counts_equal_evidence(signal, snapshot)
    findings = signal.compute_findings(snapshot)
    is_tested = snapshot.submission_ids.to_numpy()[findings["submission"]] == "X"
    reported = findings[is_tested & (findings["surprise"] >= MIN_REPORTED_SURPRISAL)]
    return " ".join(
        signal.format_reason(values, person="P", other_person="Q", other="S")
        for values in reported[["surprise", *signal.template_fields]].to_dict("records")
    )


@pytest.mark.parametrize("is_honest", [False, True])
@pytest.mark.parametrize("scenario_name", SCENARIOS)
def test_signals_report_misconduct_and_not_its_look_alike(clean_journal, scenario_name, is_honest):
    add_rows, expected_texts = SCENARIOS[scenario_name]
    journal = deepcopy(clean_journal)
    add_rows(journal, is_honest)
    snapshot = journal.build_snapshot()
    for signal_name, expected_text in expected_texts.items():
        sentences = format_sentences(snapshot, signal_name)
        assert not sentences if is_honest else expected_text in sentences, (signal_name, sentences)


def test_group_beyond_doubt_flags_slower_members_but_not_ordinary_ones(clean_journal):
    journal = deepcopy(clean_journal)
    for number, days in enumerate([*[25] * 12, *[40] * 8, *[54] * 3, 130]):
        journal.add_submission(f"G{days}-{number}", 500 + number, days=days, section="Issue")
    snapshot = journal.build_snapshot()
    findings = SIGNALS["quick_section"].compute_findings(snapshot)
    flagged_ids = snapshot.submission_ids[findings.query("surprise > 9")["submission"]]
    assert set(flagged_ids.str.partition("-")[0]) == {"G25", "G40", "G54"}


def test_delay_in_production_counts_only_after_quick_acceptance(clean_journal):
    journal = deepcopy(clean_journal)
    for submission_id, days in (("quick", 50), ("slow", 150)):
        journal.add_submission(submission_id, 400, days=days)
    for row in journal.rows["submissions"]:
        wait_days = 30 if row["submission_id"].startswith("S") else 150
        row["published_at"] = row["decided_at"] + pd.Timedelta(days=wait_days)
    snapshot = journal.build_snapshot()
    findings = SIGNALS["delayed_after_quick_acceptance"].compute_findings(snapshot).query("surprise > 0.1")
    assert snapshot.submission_ids[findings["submission"]].tolist() == ["quick"]


@pytest.mark.parametrize(("days", "is_reported"), [(6, True), (110, False)])
def test_wave_of_like_abstracts_is_judged_by_its_other_members(clean_journal, days, is_reported):
    journal = deepcopy(clean_journal)
    add_series(journal, days=days, title="A title")
    snapshot = journal.build_snapshot()
    members = snapshot.submission_ids.index[snapshot.submission_ids.isin(IDS)].tolist()
    wave = pd.DataFrame({"submission": members, "surprise": 5.0, "related": [members] * len(members)})
    SIGNALS["one_template"].cache_findings(snapshot, SIGNALS["one_template"].shape_findings(wave))
    assert ("for very quick acceptance" in format_sentences(snapshot, "company_in_the_wave")) == is_reported


def test_association_finding_stored_without_cause_is_formatted():
    sentence = SIGNALS["company_of_an_author"].format_reason(
        {"hits": 2, "others": 3}, person="P", other_person=None, other="S"
    )
    assert sentence.endswith("for other reasons.")
