"""A journal without misconduct, to which a test adds its own rows. Times are days since ``START``."""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

import pseudosiamese
from db.repositories.editorial_log import cast_log
from etl.snapshot.snapshot import Snapshot

START = pd.Timestamp("2022-01-03 09:30")


def get_timestamp(days):
    return None if days is None else (START + pd.Timedelta(days=days)).floor("s")


class Journal:
    def __init__(self, directory, size=120):
        self.directory = directory
        self.rng = np.random.default_rng(0)
        self.rows = {name: [] for name in ("submissions", "authorships", "reviews", "events")}
        self.people = {}
        for number in range(size):
            self.add_submission(f"S{number}", 6 * number + self.rng.random())

    def add_person(self, person_id, **columns):
        defaults = {
            "person_id": person_id,
            "name": f"Name{person_id}",
            "email": f"{person_id}.x@gmail.com",
            "affiliation": f"University {person_id}",
            "registered_at": get_timestamp(-self.rng.uniform(100, 2000)),
        }
        self.people[person_id] = self.people.get(person_id, defaults) | columns

    def add_submission(self, submission_id, at, authors=None, reviewers=None, days=None, **columns):
        """Add a submission, decided ``days`` after ``at``. By default it is accepted and has new people."""
        authors = authors or [f"{submission_id}a", f"{submission_id}b"]
        days = days or self.rng.uniform(60, 160)
        self.rows["submissions"].append(
            {
                "submission_id": submission_id,
                "submitted_at": get_timestamp(at),
                "journal": "Letters",
                "submitter_id": authors[0],
                "editor_id": f"E{self.rng.integers(8)}",
                "decision": "accept",
                "decided_at": get_timestamp(at + days),
            }
            | columns
        )
        for position, author in enumerate(authors, 1):
            self.add_person(author)
            self.rows["authorships"].append(
                {"submission_id": submission_id, "person_id": author, "position": position}
            )
        self.add_event(authors[0], at, "submit", submission_id=submission_id)
        for reviewer in [f"{submission_id}r", f"{submission_id}s"] if reviewers is None else reviewers:
            self.add_review(submission_id, reviewer, at + 3, self.rng.uniform(10, 40))

    def add_review(self, submission_id, reviewer, at, days, **columns):
        self.add_person(reviewer)
        self.rows["reviews"].append(
            {
                "submission_id": submission_id,
                "reviewer_id": reviewer,
                "round": 1,
                "suggested_by_author": False,
                "invited_at": get_timestamp(at),
                "completed_at": get_timestamp(at + days),
                "recommendation": self.rng.choice(["minor revision", "major revision"]),
            }
            | columns
        )
        self.add_event(reviewer, at + days, "review", submission_id=submission_id)

    def add_event(self, person_id, at, action="login", **columns):
        index = list(self.people).index(person_id)
        defaults = {"ip": f"81.{index // 250}.{index % 250}.7", "device": f"device-{person_id}"}
        self.rows["events"].append(
            {"person_id": person_id, "at": get_timestamp(at), "action": action} | defaults | columns
        )

    def build_snapshot(self, **options):
        tables = {name: pd.DataFrame(rows) for name, rows in self.rows.items()}
        return Snapshot(cast_log(tables | {"people": pd.DataFrame(self.people.values())}), **options)

    def compute_scores(self, **options):
        return load_and_score(self.directory, self.rows | {"people": list(self.people.values())}, **options)


def build_title_log(seed, quick_days, wave_days=(700, 1000), wave_share=0.25):
    """Return 900 accepted submissions over four years, and the ids of those that join two subjects.

    Those come in the period ``wave_days``. Their time to acceptance falls from the usual 120 days to
    ``quick_days`` over its first half.
    """
    rng, count = np.random.default_rng(seed), 900
    subject = [
        "basin",
        "granite",
        "fault",
        "aquifer",
        "sediment",
        "zircon",
        "magma",
        "erosion",
        "delta",
        "shale",
        "karst",
        "isotope",
    ]
    subject += [f"{word}{ending}" for word in subject for ending in ("ic", "ology", "al")]
    unrelated = [
        "basketball",
        "aerobics",
        "teaching",
        "marketing",
        "tourism",
        "ecommerce",
        "volleyball",
        "music",
    ]
    times = np.sort(rng.uniform(0, 1460, count))
    start, end = wave_days
    is_member = (times > start) & (times < end) & (rng.random(count) < wave_share)
    progress = np.clip(2 * (times - start) / (end - start), 0, 1) * is_member
    days = 120 * (quick_days / 120) ** progress * rng.lognormal(0, 0.45, count)
    submissions = pd.DataFrame(
        {
            "submission_id": [f"T{number}" for number in range(count)],
            "submitted_at": [get_timestamp(time) for time in times],
            "decided_at": [get_timestamp(time) for time in times + days],
            "decision": "accept",
            "title": [
                " ".join([*rng.choice(subject, 5), *rng.choice(unrelated if member else subject, 3)])
                for member in is_member
            ],
        }
    )
    return submissions, submissions["submission_id"][is_member]


def create_database(directory, tables, db=None):
    """Ingest ``tables`` into ``db``, by default a new file in ``directory``, and return the database."""
    source = Path(mkdtemp(dir=directory))
    for name, rows in tables.items():
        if len(rows):
            pd.DataFrame(rows).to_csv(source / f"{name}.csv", index=False)
    db = db or source.with_suffix(".db")
    pseudosiamese.ingest(source, db=db)
    return db


def score_database(db, **options):
    """Return the score table without ``case_number``, which depends on the earlier runs."""
    table = pseudosiamese.score(db=db, all=True, **options).table
    return table.set_index("submission_id").drop(columns="case_number")


def load_and_score(directory, tables, **options):
    return score_database(create_database(directory, tables), **options)
