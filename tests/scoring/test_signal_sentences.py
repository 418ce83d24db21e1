"""Each author-overlap, identity, access and reviewer signal, with a positive and an honest control.

A scenario adds rows to one shared journal twice: as misconduct, and with ``is_honest`` as its look-alike.
``key`` is the id of the submission under test, and the prefix of every other id in the scenario.
"""

import numpy as np
import pytest

from etl.calibration.surprisal import MIN_REPORTED_SURPRISAL
from etl.signals import SIGNALS
from tests.scoring.evidence import assert_counts_equal_evidence
from tests.scoring.journal import Journal, get_timestamp

SCENARIOS = {}
BROWSER = "Mozilla/5.0 (X11; Linux x86_64) Firefox/97.0"
PLACEHOLDER = (
    "The summary of this item was lost when the journal moved to its present platform, so readers are asked "
    "to consult the full text of the article."
)
NOTE = "Editorial note: the authors of this article decided how to respond to the issues raised in review."


def register_scenario(signal_name, expected_text):
    def add_scenario(function):
        SCENARIOS[f"{signal_name}.{len(SCENARIOS)}"] = signal_name, expected_text, function
        return function

    return add_scenario


class TextJournal(Journal):
    """A journal whose submissions have random titles and abstracts."""

    def generate_words(self, count):
        return " ".join(map("".join, self.rng.choice(list("bcdfghklmnprstvwzaeiou"), (count, 6))))

    def generate_text(self, sentence_count=8):
        return " ".join(f"{self.generate_words(12).capitalize()}." for _ in range(sentence_count))

    def add_submission(self, submission_id, at=None, **columns):
        at = self.rng.uniform(900, 2000) if at is None else at
        texts = {"title": self.generate_words(8), "abstract": self.generate_text()}
        super().add_submission(submission_id, at, **texts | columns)
        return at

    def add_review(self, submission_id, reviewer, at, days, **columns):
        responded = {"responded_at": get_timestamp(at + min(self.rng.uniform(2, 4), days / 2))}
        super().add_review(submission_id, reviewer, at, days, **responded | columns)

    def add_reviewed_submission(self, submission_id, reviewer, at=None, authors=None, days=20, **columns):
        at = self.add_submission(submission_id, at, authors=authors, reviewers=[])
        self.add_review(submission_id, reviewer, at + 3, days, **{"recommendation": "accept"} | columns)
        return at

    def build_snapshot(self):
        return super().build_snapshot(tortured_phrases=["profound learning"])


def list_ids(key, count):
    return [f"{key}{number}" for number in range(count - 1)] + [key]


def add_copy(journal, key, /, *, same_team, gap=20, abstract=None, first=None, **columns):
    texts = {"title": journal.generate_words(8), "abstract": abstract or journal.generate_text()}
    at = journal.add_submission(f"{key}0", authors=[f"{key}x"], **texts | (first or {}))
    journal.add_submission(key, at + gap, authors=[f"{key}x" if same_team else f"{key}y"], **texts | columns)


@register_scenario("open_twice", "matches")
def add_refiled_submission(journal, key, is_honest):
    add_copy(journal, key, same_team=True, reviewers=[], journal="Letters" if is_honest else "Reports")


@register_scenario("open_twice", "no decision")
def add_withdrawn_copy(journal, key, is_honest):
    add_copy(journal, key, same_team=True, decision="withdrawn" if is_honest else "accept")


@register_scenario("open_twice", "0 days earlier")
def add_form_sent_twice(journal, key, is_honest):
    add_copy(journal, key, same_team=True, gap=0.001, journal="Letters" if is_honest else "Reports")


@register_scenario("open_twice", "(similarity 0.")
def add_companion_paper(journal, key, is_honest):
    shared = journal.generate_text(7)
    first = {"abstract": f"{journal.generate_text(3)} {shared}", "editor_id": "E1"}
    columns = {
        "title": journal.generate_words(8),
        "editor_id": "E1",
        "journal": "Letters" if is_honest else "Reports",
    }
    add_copy(
        journal, key, same_team=True, first=first, abstract=f"{shared} {journal.generate_text(3)}", **columns
    )


@register_scenario("strangers_manuscript", "matches")
def add_many_copies(journal, key, is_honest):
    abstract = PLACEHOLDER if is_honest else journal.generate_text()
    for number, submission_id in enumerate(list_ids(key, 22)):
        journal.add_submission(submission_id, 500 + 70 * number, abstract=abstract)


@register_scenario("strangers_manuscript", "matches")
def add_form_instruction(journal, key, is_honest):
    opening = "Please enter your abstract here." if is_honest else "We study abstract reasoning."
    add_copy(journal, key, same_team=False, abstract=f"{opening} {journal.generate_text(5)}", title="Notes")


@register_scenario("strangers_manuscript", "other people")
def add_correction(journal, key, is_honest):
    add_copy(journal, key, same_team=is_honest, title=f"Correction: {journal.generate_words(8)}")


@register_scenario("strangers_manuscript", "or published")
def add_back_issue(journal, key, is_honest):
    abstract = journal.generate_text()
    at = journal.add_submission(key, abstract=abstract)
    journal.add_submission(
        f"{key}0", at + 30, abstract=abstract, published_at=get_timestamp(at + (200 if is_honest else -800))
    )


@register_scenario("earlier_version", "resubmission or revision")
def add_resubmission(journal, key, is_honest):
    add_copy(journal, key, same_team=not is_honest, gap=200, first={"decision": "reject"})


@register_scenario("earlier_version", "The log records")
def add_declared_resubmission(journal, key, is_honest):
    at = journal.add_submission(f"{key}0")
    journal.add_submission(key, at + 200, previous_id=None if is_honest else f"{key}0")


def fill_template(journal, template):
    return " ".join(
        word if index % 6 else journal.generate_words(1) for index, word in enumerate(template.split(), 1)
    )


@register_scenario("one_template", "shares wording")
def add_editorial_notes(journal, key, is_honest):
    template, note = journal.generate_text(), f"{NOTE} {journal.generate_text(3)}"
    for number, submission_id in enumerate(list_ids(key, 5)):
        body = journal.generate_text() if is_honest else fill_template(journal, template)
        journal.add_submission(submission_id, 1000 + number, abstract=f"{body} {note}")


@register_scenario("one_template", "shares wording")
def add_labelled_series(journal, key, is_honest):
    template, label = journal.generate_text(5), "Registered report: " if is_honest else ""
    for submission_id in list_ids(key, 5):
        abstract = f"{fill_template(journal, template)} {journal.generate_text(3)}"
        journal.add_submission(submission_id, title=label + journal.generate_words(8), abstract=abstract)


@register_scenario("nearest_manuscript", "usually at")
def add_close_manuscript(journal, key, is_honest):
    words = journal.generate_words(100).split()
    first = {"abstract": " ".join(words)}
    add_copy(
        journal,
        key,
        same_team=is_honest,
        gap=300,
        first=first,
        abstract=" ".join([*words[:45:-1], journal.generate_words(45)]),
    )


@register_scenario("wave_of_like_papers", "within four months")
def add_wave(journal, key, is_honest):
    topic = journal.generate_words(6)
    for number, submission_id in enumerate(list_ids(key, 9)):
        title = f"{topic} {journal.generate_words(2)}"
        journal.add_submission(submission_id, 300 + 230 * number if is_honest else 1500 + number, title=title)


@register_scenario("tortured_phrases", "holds 1")
def add_tortured_phrase(journal, key, is_honest):
    journal.add_submission(key, title="Profound learning" + " is a tortured phrase" * is_honest)


@register_scenario("new_accounts", "All 2 authors")
def add_new_accounts(journal, key, is_honest):
    at = journal.add_submission(key)
    for suffix in "a" if is_honest else "ab":
        journal.add_person(key + suffix, registered_at=get_timestamp(at - 0.5))


@register_scenario("registered_together", "3 other submissions")
def add_batch_registration(journal, key, is_honest):
    for number, submission_id in enumerate(list_ids(key, 4)):
        journal.add_submission(submission_id, 800 + number)
        journal.add_person(
            f"{submission_id}a",
            registered_at=get_timestamp(710 + 5 * number if is_honest else 700 + number / 100),
        )


def add_authors_on_domain(journal, key, domain, affiliations):
    for submission_id, affiliation in zip(list_ids(key, len(affiliations)), affiliations, strict=True):
        journal.add_submission(submission_id)
        journal.add_person(f"{submission_id}a", email=f"{submission_id}@{domain}", affiliation=affiliation)


for honest_domain, private_domain in {
    "bio.uni-wuerzburg.de": "fastpaper.org",
    "mskcc.org": "papers4u.net",
    "agency.ac.uk": "agency-ac.uk",
    "posteo.de": "mail.pubhelp.de",
}.items():

    @register_scenario("private_mail_domain", "6 authors who name 6 institutions")
    def add_shared_domain(journal, key, is_honest, domains=(private_domain, honest_domain)):
        affiliations = ["Universität Würzburg", "Rudolf Virchow Center, Würzburg", "Aalto University"]
        affiliations += ["Memorial Sloan Kettering Cancer Center", "Kyoto University"]
        affiliations += ["Cornell University, Memorial Sloan-Kettering Cancer Center"]
        add_authors_on_domain(journal, key, domains[is_honest], affiliations)


@register_scenario("private_mail_domain", "4 authors")
def add_long_used_domain(journal, key, is_honest):
    for number, submission_id in enumerate(list_ids(key, 4)):
        journal.add_submission(submission_id, 300 + number * (500 if is_honest else 30))
        journal.add_person(f"{submission_id}a", email=f"{submission_id}@zx{is_honest:d}.org")


@register_scenario("patterned_emails", "3 co-authors from 3 institutions")
def add_numbered_emails(journal, key, is_honest):
    authors = [key + suffix for suffix in "abc"]
    journal.add_submission(key, authors=authors)
    for number, author in enumerate(authors):
        journal.add_person(author, email=f"{'' if is_honest else 'writer'}{number}771@qq.com")


def add_authors_on_connection(journal, key, same_institution=False, **connection):
    for submission_id in list_ids(key, 5):
        at = journal.add_submission(submission_id)
        journal.add_event(f"{submission_id}a", at, "edit", submission_id=submission_id, **connection)
        if same_institution:
            journal.add_person(f"{submission_id}a", affiliation="Aalto University")


@register_scenario("shared_seat", "same device at the same address")
def add_shared_computer(journal, key, is_honest):
    add_authors_on_connection(journal, key, is_honest, ip=f"90.1.1.{is_honest:d}", device=key)


@register_scenario("shared_seat", "same type of browser")
def add_shared_address_and_browser(journal, key, is_honest):
    add_authors_on_connection(journal, key, device=BROWSER, **{} if is_honest else {"ip": "90.1.2.1"})


@register_scenario("shared_device", "5 authors or submitters")
def add_shared_device(journal, key, is_honest):
    add_authors_on_connection(journal, key, device="Chrome 131" if is_honest else "Chrome 5f3a9c21d07e")


@register_scenario("shared_address", "5 or more unrelated groups")
def add_shared_address(journal, key, is_honest):
    add_authors_on_connection(journal, key, is_honest, ip=f"90.1.3.{is_honest:d}")


@register_scenario("coauthors_at_one_seat", "2 institutions")
def add_coauthors_on_one_computer(journal, key, is_honest):
    at = journal.add_submission(key)
    for author in (f"{key}a", f"{key}b"):
        journal.add_event(author, at, "edit", submission_id=key, ip=f"90.1.4.{is_honest:d}", device=key)
        journal.add_person(author, affiliation=f"University {key if is_honest else author}")


def add_reviewer_on_connection(journal, key, same_institution=False, partner="a", **connection):
    at = journal.add_reviewed_submission(key, f"{key}r")
    journal.add_review(key, f"{key}s", at + 3, 20, recommendation="accept")
    for person in (key + partner, f"{key}r"):
        journal.add_event(person, at + 5, "view", submission_id=key, **connection)
        journal.add_person(person, affiliation=f"University {key if same_institution else person}")


@register_scenario("device_of_an_author", "same device")
def add_reviewer_on_author_device(journal, key, is_honest):
    add_reviewer_on_connection(journal, key, ip=f"90.1.5.{is_honest:d}", device=BROWSER if is_honest else key)


@register_scenario("address_of_an_author", "same address and type of browser")
def add_reviewer_at_author_address(journal, key, is_honest):
    add_reviewer_on_connection(journal, key, is_honest, ip=f"90.1.6.{is_honest:d}", device=BROWSER)


@register_scenario("network_of_a_colleague", "same institution and used the same network")
def add_reviewer_on_campus(journal, key, is_honest):
    add_reviewer_on_connection(journal, key, True, **{} if is_honest else {"ip": "90.1.7.1"})


@register_scenario("reviewers_on_one_device", "same device")
def add_reviewers_on_one_device(journal, key, is_honest):
    add_reviewer_on_connection(journal, key, partner="s", device=BROWSER if is_honest else key)


def add_reviewer_on_domain(journal, key, domain, **author_columns):
    journal.add_reviewed_submission(key, f"{key}r")
    journal.add_person(f"{key}r", email=f"{key}r@{domain}")
    journal.add_person(f"{key}a", email=f"{key}a@{domain}", **author_columns)


@register_scenario("mail_domain_of_an_author", "name different institutions")
def add_reviewer_on_private_domain(journal, key, is_honest):
    add_reviewer_on_domain(journal, key, "hotmail.fr" if is_honest else "quickpub.net")


@register_scenario("mail_domain_of_an_author", "submission, share a mail domain")
def add_author_without_affiliation(journal, key, is_honest):
    add_reviewer_on_domain(journal, key, "northfield.edu" if is_honest else "swiftpub.net", affiliation=None)


@register_scenario("reviewed_by_colleague", "email addresses at the same institution")
def add_colleague_by_email(journal, key, is_honest):
    add_reviewer_on_domain(journal, key, "gmail.com" if is_honest else "southfield.edu", affiliation=None)


@register_scenario("reviewed_by_colleague", "names the same institution")
def add_colleague(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}r")
    for suffix in "ar":
        journal.add_person(key + suffix, affiliation=None if is_honest else "Kyoto University")


NO_REPORT = {"completed_at": None, "recommendation": None}


@register_scenario("self_review", "Reviewer")
def add_self_review(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}a", **NO_REPORT if is_honest else {})


@register_scenario("author_invited_to_review", "no answer or report")
def add_invited_author(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}a", responded_at=None, declined=is_honest, **NO_REPORT)


@register_scenario("author_invited_to_review", "and agreed")
def add_agreeing_author(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}a", declined=is_honest, **NO_REPORT)


@register_scenario("reviewed_by_coauthor", "are co-authors")
def add_coauthor_reviewer(journal, key, is_honest):
    at = journal.add_reviewed_submission(key, f"{key}r")
    journal.add_submission(f"{key}0", at + (200 if is_honest else -200), authors=[f"{key}a", f"{key}r"])


@register_scenario("repeated_pair", "4 different manuscripts")
def add_repeated_pair(journal, key, is_honest):
    for submission_id in list_ids(key, 4):
        journal.add_reviewed_submission(submission_id, f"{key}r", authors=None if is_honest else [f"{key}a"])


@register_scenario("reviews_for_one_group", "All 3 manuscripts")
def add_exclusive_reviewer(journal, key, is_honest):
    for submission_id in list_ids(key, 3):
        journal.add_reviewed_submission(submission_id, f"{key}r", authors=[f"{key}a"])
    journal.add_submission(f"{key}own", submitter_id=f"{key}r" if is_honest else None)


def add_review_cycle(journal, key, size, is_open=False, repeats=1, **columns):
    for number, submission_id in enumerate(list_ids(key, size * repeats)):
        reviewer = (
            f"{key}outsider{number}" if is_open and number % size == 0 else f"{key}p{(number + 1) % size}"
        )
        journal.add_reviewed_submission(
            submission_id, reviewer, authors=[f"{key}p{number % size}"], **columns
        )


@register_scenario("reciprocal_reviews", "listed for 1 of theirs")
def add_reciprocal_reviews(journal, key, is_honest):
    add_review_cycle(journal, key, 2, is_open=is_honest)


@register_scenario("review_cycle", "is one for somebody")
def add_three_person_cycle(journal, key, is_honest):
    add_review_cycle(journal, key, 3, is_open=is_honest)


@register_scenario("kind_circle", "deviations kinder than")
def add_lenient_ring(journal, key, is_honest):
    add_review_cycle(
        journal, key, 2, repeats=3, days=40, recommendation="major revision" if is_honest else "accept"
    )


@register_scenario("kinder_than_co_reviewers", "the other 2")
def add_sole_approval(journal, key, is_honest):
    at = journal.add_reviewed_submission(key, f"{key}r")
    for suffix, recommendation in {"s": "reject", "t": "minor revision" if is_honest else "reject"}.items():
        journal.add_review(key, key + suffix, at + 3, 20, recommendation=recommendation)


@register_scenario("outright_acceptance", "no revision")
def add_outright_acceptance(journal, key, is_honest):
    at = journal.add_submission(key, reviewers=[], journal="Annals")
    journal.add_review(key, f"{key}r", at + 3, 20, recommendation="accept", round=1 + is_honest)
    for number in range(25):
        journal.add_submission(f"{key}{number}", journal="Annals")


@register_scenario("always_approves", "4 of 4")
def add_habitual_approver(journal, key, is_honest):
    for submission_id in list_ids(key, 4):
        is_critical = is_honest and submission_id != key
        journal.add_reviewed_submission(
            submission_id, f"{key}r", recommendation="reject" if is_critical else "accept"
        )


@register_scenario("suggested_again", "3 of the 3")
def add_suggested_reviewer(journal, key, is_honest):
    for submission_id in list_ids(key, 3):
        journal.add_reviewed_submission(
            submission_id, f"{key}r", suggested_by_author=not is_honest or submission_id == key
        )


@register_scenario("new_reviewer_account", "within 3 days")
def add_new_reviewer(journal, key, is_honest):
    at = journal.add_reviewed_submission(key, f"{key}r")
    journal.add_person(f"{key}r", registered_at=get_timestamp(at + (3 if is_honest else -2.5)))


@register_scenario("borrowed_name", "another domain")
def add_namesake(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}r", suggested_by_author=True)
    name = "Irma Valdor" if is_honest else "Oskar Lindel"
    journal.add_person(
        f"{key}o",
        name=name,
        affiliation="Ghent University",
        email=f"{key}@ugent.be",
        registered_at=get_timestamp(-3000),
    )
    journal.add_person(
        f"{key}r", name=name, affiliation="Lund University" if is_honest else "Ghent University"
    )


@register_scenario("review_burst", "6 in the whole log")
def add_review_burst(journal, key, is_honest):
    for number, submission_id in enumerate(list_ids(key, 6)):
        journal.add_reviewed_submission(submission_id, f"{key}r", 1000 + number * (150 if is_honest else 2))


@register_scenario("quick_report", "0.3 days after being asked")
def add_quick_report(journal, key, is_honest):
    journal.add_reviewed_submission(key, f"{key}r", days=0.3, round=1 + is_honest)


@register_scenario("quick_answer", "0.1 hours")
def add_quick_response(journal, key, is_honest):
    journal.add_reviewed_submission(
        key, f"{key}r", 1000, responded_at=get_timestamp(1003 + (3 if is_honest else 0.004))
    )


@register_scenario("report_under_two_names", "100% of its wording")
def add_co_review_statement(journal, key, is_honest):
    text = "I co-reviewed this manuscript with one of the reviewers. " * is_honest + journal.generate_text(4)
    for submission_id in list_ids(key, 3):
        journal.add_reviewed_submission(submission_id, f"{submission_id}r", text=text)


@register_scenario("recycled_report", "100% of its wording")
def add_report_repeated_in_second_round(journal, key, is_honest):
    text = journal.generate_text()
    at = journal.add_reviewed_submission(key, f"{key}r", text=text)
    if is_honest:
        journal.add_review(key, f"{key}r", at + 50, 5, text=text, round=2)
    else:
        journal.add_reviewed_submission(f"{key}0", f"{key}r", text=text)


@register_scenario("recycled_report", "100% of its wording")
def add_joint_review(journal, key, is_honest):
    text = journal.generate_text(25)
    for number, submission_id in enumerate(list_ids(key, 2)):
        at = 1000 + number * (1 if is_honest else 400)
        journal.add_submission(submission_id, at, authors=[f"{key}a"], reviewers=[], editor_id="E1")
        journal.add_review(submission_id, f"{key}r", at + 3, 20, text=text)


@register_scenario("twin_reports", "100% of their wording")
def add_co_review(journal, key, is_honest):
    text, at = journal.generate_text(), journal.add_submission(key, reviewers=[])
    for reviewer in (f"{key}r", f"{key}s"):
        journal.add_review(key, reviewer, at + 3, 20, text=text)
        journal.add_person(reviewer, affiliation=f"University {key if is_honest else reviewer}")


@register_scenario("citation_demands", "4 times")
def add_citation_demands(journal, key, is_honest):
    text = journal.generate_text()
    for submission_id in list_ids(key, 2):
        body = journal.generate_text() if is_honest else text
        journal.add_reviewed_submission(
            submission_id, f"{key}r", text=f"{body} Cite doi 10.1/a and cite doi 10.1/b."
        )


def get_key(scenario_id, is_honest):
    """Return an id of letters only, because numbered emails are a signal."""
    number = list(SCENARIOS).index(scenario_id)
    return "hm"[not is_honest] + "".join(chr(ord("a") + digit) for digit in divmod(number, 26)) + "q"


@pytest.fixture(scope="module")
def snapshot():
    journal = TextJournal(None, size=400)
    for row in journal.rows["reviews"][:300]:
        row["text"] = journal.generate_words(40)
    for index, (scenario_id, (_, _, add_rows)) in enumerate(SCENARIOS.items()):
        for is_honest in (False, True):
            journal.rng = np.random.default_rng([1, index, is_honest])
            add_rows(journal, get_key(scenario_id, is_honest), is_honest)
    return journal.build_snapshot()


def format_sentences(snapshot, signal_name, submission_id):
    """Return the English and Chinese sentences of a submission's reportable findings."""
    signal = SIGNALS[signal_name]
    findings = signal.compute_findings(snapshot)
    is_reported = (findings["surprise"] >= MIN_REPORTED_SURPRISAL) | signal.is_always_reported
    findings = findings[
        is_reported & (snapshot.submission_ids.to_numpy()[findings["submission"]] == submission_id)
    ]
    return [
        signal.format_reason(values, person="P", other_person="Q", other="S", language=language)
        for values in findings[["surprise", *signal.template_fields]].to_dict("records")
        for language in ("en", "zh")
    ]


@pytest.mark.parametrize("scenario_id", SCENARIOS)
def test_signal_reports_misconduct_and_not_its_look_alike(snapshot, scenario_id):
    signal_name, expected_text, _ = SCENARIOS[scenario_id]
    assert expected_text in " ".join(format_sentences(snapshot, signal_name, get_key(scenario_id, False)))
    assert not format_sentences(snapshot, signal_name, get_key(scenario_id, True))
    assert_counts_equal_evidence(SIGNALS[signal_name], snapshot)


def test_early_report_is_measured_from_submission_without_invitation_dates():
    journal = TextJournal(None)
    journal.add_reviewed_submission("early", "r", 400, days=-2)
    journal.add_reviewed_submission("usual", "s", 400)
    for row in journal.rows["reviews"]:
        row.update(invited_at=None, responded_at=None)
    snapshot = journal.build_snapshot()
    assert "1 day after submission" in format_sentences(snapshot, "early_report", "early")[0]
    assert not format_sentences(snapshot, "early_report", "usual")


def test_hashed_browser_names_are_not_devices():
    journal = TextJournal(None)
    for index, row in enumerate(journal.rows["events"]):
        row.update(ip="10.0.0.1", device=f"hash{index % 5}")
    add_reviewer_on_connection(journal, "X", ip="10.0.0.1", device="rare-hash")
    assert SIGNALS["device_of_an_author"].compute_findings(journal.build_snapshot()).empty


def test_short_log_quotes_no_usual_similarity():
    journal = TextJournal(None, size=8)
    add_close_manuscript(journal, "X", is_honest=False)
    sentence, _ = format_sentences(journal.build_snapshot(), "nearest_manuscript", "X")
    assert "usually" not in sentence
