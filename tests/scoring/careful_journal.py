"""One journal with each careful scheme and its honest look-alike. A scheme's name prefixes its ids."""

from functools import cache

import numpy as np
import pandas as pd

from db.repositories.editorial_log import cast_log
from etl.snapshot.snapshot import Snapshot
from tests.scoring.journal import Journal, get_timestamp

GIVEN_NAMES = ["Wei", "Jing", "Lei", "Min", "Yan", "Jun", "Fang", "Tao"]
FAMILY_NAMES = ["Wang", "Li", "Zhang", "Liu", "Chen", "Yang", "Zhao", "Huang"]
DEMANDED_DOIS = ("10.1016/j.soil.2020.114", "10.1002/LDR.3004", "10.3390/su1201(5)9")
DOI_REQUESTS = (
    "Please cite {}, {} and {}.",
    "The introduction overlooks https://doi.org/{}; see also (doi:{}) and {}/full",
    "建议引用 {}，{}以及{}。",
    "{} {} {}",
)


class CarefulJournal(Journal):
    """Its abstracts have function words, the journal's core words, and the words of one of its topics."""

    def __init__(self):
        self.suggestions = []
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        words = np.unique(list(map("".join, np.random.default_rng(1).choice(syllables, (9000, 3)))))
        words = np.random.default_rng(2).permutation(words)
        self.core_words, self.topics = words[:150], words[150:3350].reshape(-1, 40)
        super().__init__(None, size=0)
        for number in range(1100):
            self.add_submission(f"S{number}", 1.5 * number, reviewers=[] if number % 3 else None)

    def generate_abstract(self, topic, core_count=25):
        words = [*self.rng.choice(self.core_words, core_count), *self.rng.choice(self.topics[topic], 30)]
        return " ".join(
            self.rng.permutation([*words, *["the", "of", "and", "in", "to", "a", "with", "for", "is", "we"]])
        )

    def add_submission(self, submission_id, at=None, topic=None, **columns):
        topic = self.rng.integers(40) if topic is None else topic
        defaults = {"abstract": self.generate_abstract(topic), "editor_id": f"E{self.rng.integers(60)}"}
        at = self.rng.uniform(200, 1500) if at is None else at
        super().add_submission(submission_id, at, **defaults | columns)
        return at

    def add_reviewed_submission(self, submission_id, reviewer, review=None, **columns):
        at = self.add_submission(submission_id, reviewers=[], **columns)
        self.add_review(
            submission_id, reviewer, at + 3, 25, **{"recommendation": "minor revision"} | (review or {})
        )

    def add_late_authors(self, submission_id, people, topic=None):
        at = self.add_submission(submission_id, topic=topic)
        for position, person in enumerate(people, 3):
            self.add_person(person)
            row = {"submission_id": submission_id, "person_id": person, "position": position}
            self.rows["authorships"].append(row | {"added_at": get_timestamp(at + 40)})

    def add_suggestion(self, submission_id, email, name="Some Expert", affiliation=None):
        row = {"submission_id": submission_id, "name": name, "email": email, "affiliation": affiliation}
        self.suggestions.append(row)

    def build_tables(self):
        tables = {name: pd.DataFrame(rows) for name, rows in self.rows.items() if name != "events"}
        return tables | {
            "people": pd.DataFrame(self.people.values()),
            "suggestions": pd.DataFrame(self.suggestions),
        }


def add_email_domains(journal):
    for person in ("resident", "scholar"):
        journal.add_submission(f"by-{person}", authors=[person])
        journal.add_person(person, email=f"{person}@cs.stanford.edu", affiliation="Stanford University")
    journal.add_person("scholar", name="Ada Quillfeather")
    domains = {
        **{
            "imitation": "stanford-edu.org",
            "subdomain": "stanford.edu.mailhost.net",
            "misspelling": "stanfrod.org",
        },
        **{"disposable": "mailinator.com", "suffix": "tartu-edu.com", "typo": "stanfrod.edu"},
        **{"department": "med.stanford.edu", "hospital": "stanfordhealthcare.org", "free": "163.com"},
        **{"alumni": "stanfordalumni.org", "employer": "samford.edu"},
    }
    for label, domain in domains.items():
        journal.add_submission(f"author-{label}", authors=[f"a-{label}"])
        journal.add_reviewed_submission(f"reviewer-{label}", f"r-{label}")
        for person in (f"a-{label}", f"r-{label}"):
            journal.add_person(person, email=f"{person}@{domain}", affiliation="Biology, Stanford University")
    for number in range(3):
        journal.add_submission(f"by-resident{number}", authors=[f"resident{number}"])
        journal.add_person(
            f"resident{number}", email=f"{'xyz'[number]}@stanford.edu", affiliation="Stanford Univ"
        )


def add_suggestions(journal):
    journal.add_submission("joint", 100, authors=["suggester", "partner"])
    for label in ("coauthor", "own", "stranger"):
        journal.add_submission(f"suggests-{label}", authors=["suggester"])
    journal.add_suggestion("suggests-coauthor", journal.people["partner"]["email"])
    journal.add_suggestion("suggests-own", journal.people["suggester"]["email"])
    journal.add_suggestion("suggests-stranger", journal.people["S5a"]["email"])
    emails = {
        **{"borrowed": "ada.q@gmail.com", "genuine": "scholar@cs.stanford.edu", "second": "ada@stanford.edu"},
        **{"disposable": "ada@yopmail.com", "imitation": "ada@stanford-edu.net"},
    }
    for label, email in emails.items():
        journal.add_submission(f"suggests-{label}")
        journal.add_suggestion(f"suggests-{label}", email, "Quillfeather, Ada", "Stanford University")
    for number in range(5):
        for label, email, columns in [
            ("puppet", "helpful@gmail.com", {"topic": number}),
            ("expert", "famous@ox.ac.uk", {"topic": number}),
            ("specialist", "niche@gmail.com", {"topic": 7}),
            ("favorite", "friend@gmail.com", {"authors": ["loyal"]}),
        ]:
            journal.add_submission(f"{label}{number}", **columns)
            journal.add_suggestion(f"{label}{number}", email)
    for number in range(100):
        journal.add_suggestion(f"S{number}", f"expert{number}@example.edu")


def add_doi_demands(journal):
    for number, request in enumerate(DOI_REQUESTS):
        texts = {
            "demand": request.format(*DEMANDED_DOIS),
            "guideline": "Follow 10.1136/bmj.n71, which 10.1136/bmj.n160 explains.",
            "relevant": request.format(*(f"10.1000/new{number}.{index}" for index in range(3))),
        }
        for label, text in texts.items():
            journal.add_reviewed_submission(f"{label}{number}", f"{label}-r{number}", {"text": text})
    at = journal.add_submission("agreed", reviewers=[])
    for number in range(4):
        journal.add_review(
            "agreed", f"agreed{number}", at, 20, text="See 10.1000/a1, 10.1000/a2, 10.1000/a3."
        )


def add_exchanges(journal):
    """Each member has four submissions, which go to the next member."""
    for label, size, topic in [("pair", 2, None), ("cycle", 4, None), ("speciality", 3, 50)]:
        for number in range(4 * size):
            author, actor = number % size, (number + 1) % size
            journal.add_submission(
                f"editors-{label}{number}",
                topic=topic,
                authors=[f"e-{label}{author}"],
                editor_id=f"e-{label}{actor}",
            )
            journal.add_reviewed_submission(
                f"ring-{label}{number}",
                f"r-{label}{actor}",
                topic=topic and 51,
                authors=[f"r-{label}{author}"],
            )
    for number in range(8):
        journal.add_submission(f"one-way{number}", authors=["client"], editor_id="patron")
        review = {"recommendation": "reject"}
        journal.add_reviewed_submission(
            f"rivals{number}", f"rival{number % 2}", review, authors=[f"rival{1 - number % 2}"]
        )


def add_name_only_exchanges(journal):
    for number, name in enumerate(f"{given} {family}" for given in GIVEN_NAMES for family in FAMILY_NAMES):
        journal.add_person(f"S{number}b", name=name)
    for number in range(80):
        journal.add_person(f"S{number + 100}b", name=f"{('Wei', 'Jing')[number % 2]} Family{number}")
        journal.add_person(f"S{number + 200}b", name=f"Given{number} {('Wang', 'Li')[number % 2]}")
    for label, names in {
        "rare": ("Xiulan Ouyang", "Ivo Brandvold"),
        "common": ("Wei Wang", "Jing Li"),
    }.items():
        for number in range(8):
            editor = f"{label}-editor{number % 2}"
            journal.add_person(editor, name=names[number % 2])
            journal.add_submission(f"{label}-name{number}", editor_id=editor)
            del journal.rows["authorships"][-2:]
            journal.rows["submissions"][-1]["authors"] = f"Student {label}{number}; {names[1 - number % 2]}"
    for number in range(64):
        journal.add_person(f"S{number}b", email=None, affiliation=None)


def add_late_authors(journal):
    for number in range(5):
        journal.add_late_authors(f"buyer{number}", ["buyer"], number)
        journal.rows["authorships"][-1]["position"] = 0
        journal.add_late_authors(f"consultant{number}", ["consultant"], number)
        journal.add_late_authors(f"statistician{number}", ["statistician"], 9)
        journal.add_late_authors(f"facility{number}", ["technician"], number)
        for person in ("technician", f"facility{number}a"):
            journal.add_person(person, affiliation="Leiden University")
    journal.add_late_authors("sold", ["sold1", "sold2", "sold3"])
    journal.add_late_authors("laboratory", ["lab1", "lab2", "lab3"])
    for person in ("lab1", "lab2", "lab3"):
        journal.add_person(person, affiliation="Uppsala University")
    for label, position in {"takeover": 0, "unknown": 5}.items():
        people = [f"{label}{number}" for number in range(3)]
        journal.add_late_authors(label, people)
        journal.rows["authorships"][-1]["position"] = position
        for person in people:
            journal.add_person(person, email=None, affiliation=None)
    journal.add_late_authors("collaborators", ["old1", "old2", "old3"])
    journal.add_submission("earlier", authors=["collaboratorsa", "old1", "old2", "old3"])


def add_issues(journal):
    spanish_words = ["el", "de", "la", "y", "en", "los", "con", "para", "es", "una"]
    for number in range(10):
        abstracts = {
            "foreign": journal.generate_abstract(60 + number, core_count=0),
            "themed": journal.generate_abstract(3),
            "announced": f"{journal.generate_abstract(70, core_count=0)} volcanoes",
            "spanish": " ".join([*spanish_words, *journal.rng.choice(journal.topics[71], 40)]),
        }
        for label, abstract in abstracts.items():
            section = "Special issue: Volcanoes" if label == "announced" else f"Special issue {label}"
            journal.add_submission(
                f"{label}{number}",
                600 + 9 * number,
                abstract=abstract,
                section=section,
                editor_id=f"guest-{label}",
            )
        abstract = journal.generate_abstract(72, core_count=5)
        journal.add_submission(f"smuggled{number}", 400 + 9 * number, abstract=abstract, editor_id="smuggler")
        abstract = journal.generate_abstract(73, core_count=0)
        journal.add_submission(
            f"new-section{number}",
            1400 + 9 * number,
            abstract=abstract,
            section="Emerging",
            editor_id=f"E{number}",
        )
    journal.add_submission("fitting", 650, section="Special issue foreign", editor_id="guest-foreign")


@cache
def build_careful_snapshot():
    journal = CarefulJournal()
    for add_rows in (
        *(add_email_domains, add_suggestions, add_doi_demands, add_exchanges),
        *(add_name_only_exchanges, add_late_authors, add_issues),
    ):
        add_rows(journal)
    return Snapshot(cast_log(journal.build_tables()))
