"""A small editorial log of two journals, with a few cases of unambiguous misconduct.

Every id, name and text that belongs to Beta alone contains ``BETA_MARKER``, so that a leak is easy to detect.
"""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

BETA_MARKER = "zqx"
# Tags that loading does not strip, as it does those of formatted text.
MARKUP = '"><svg onload="document.title=\'run\'"></svg><marquee>'
FORMULA = '=HYPERLINK("x","y")'
JOURNALS = {"A": "Alpha", BETA_MARKER: f"Beta {BETA_MARKER}"}
# Reviewed by their own authors, and so flagged whatever the model.
SELF_REVIEWED, EDITOR_AUTHORED, BETA_SELF_REVIEWED = "A-self", "A-own", f"{BETA_MARKER}-self"
# One text, under review at Beta and then submitted to both journals again.
DUPLICATES = "A-copy1", "A-copy2", f"{BETA_MARKER}-copy"
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)


class Publisher:
    def __init__(self):
        self.rng, self.rows = (
            random.Random(5),
            {name: [] for name in ("submissions", "people", "authorships", "reviews", "events")},
        )
        self.vocabulary = ["".join(self.rng.choices("abcdeilmnoprstu", k=7)) for _ in range(4000)]
        for prefix in JOURNALS:
            self.add_person(f"{prefix}-editor")
            for number in range(30):
                self.add_submission(f"{prefix}-{number}", 310 - 10 * number)
        self.add_person("A-cheat", name=f"{FORMULA} {MARKUP}")
        self.add_submission(
            SELF_REVIEWED, 90, author="A-cheat", reviewer="A-cheat", title=f"{FORMULA} 水稻 {MARKUP}"
        )
        # The editor has a second account, which only their ORCID ties to the first.
        for person_id in ("A-chief", "A-chief-too"):
            self.add_person(person_id, name="Ada Chief", orcid="0000-0001-5109-3700")
        self.add_submission(EDITOR_AUTHORED, 120, author="A-chief-too", reviewer="A-chief-too")
        self.add_submission(
            BETA_SELF_REVIEWED, 150, author=f"{BETA_MARKER}-cheat", reviewer=f"{BETA_MARKER}-cheat"
        )
        text = {
            "title": self.generate_text(9),
            "abstract": self.generate_text(130),
            "author": "both",
            "decision": None,
        }
        for submission_id, days_ago in zip(
            (f"{BETA_MARKER}-first", *DUPLICATES), (70, 60, 50, 40), strict=True
        ):
            self.add_submission(submission_id, days_ago, **text)
        self.add_event("A-editor", TODAY - timedelta(hours=3), "login", None)

    def generate_text(self, word_count, prefix="A"):
        return " ".join(self.rng.choices(self.vocabulary, k=word_count)) + f" {BETA_MARKER}" * (
            prefix == BETA_MARKER
        )

    def add_person(self, person_id, **overrides):
        if all(row["person_id"] != person_id for row in self.rows["people"]):
            defaults = {
                "name": f"Name {person_id} Family",
                "email": f"{person_id}@{person_id}.example.org".lower(),
            }
            self.rows["people"].append(
                {"person_id": person_id, **defaults, "affiliation": f"Institute {person_id}"} | overrides
            )
        return person_id

    def add_event(self, person_id, timestamp, action, submission_id):
        number = [row["person_id"] for row in self.rows["people"]].index(person_id)
        identifiers = {"ip": f"93.{number // 200 + 1}.{number % 200}.7", "device": f"device-of-{person_id}"}
        self.rows["events"].append(
            {"person_id": person_id, "at": timestamp, "action": action, "submission_id": submission_id}
            | identifiers
        )

    def add_submission(self, submission_id, days_ago, author=None, reviewer=None, **overrides):
        prefix, timestamp = (
            submission_id.partition("-")[0],
            TODAY - timedelta(days=days_ago, minutes=self.rng.randrange(999)),
        )
        author = self.add_person(author or f"{submission_id}-author")
        row = {
            "submission_id": submission_id,
            "submitted_at": timestamp,
            "journal": JOURNALS[prefix],
            "title": self.generate_text(9, prefix),
            "abstract": self.generate_text(130, prefix),
            "submitter_id": author,
            "editor_id": f"{prefix}-editor",
            "decision": self.rng.choice(["accept", "reject"]) if days_ago > 80 else None,
        } | overrides
        row["decided_at"] = row["decision"] and timestamp + timedelta(days=self.rng.uniform(40, 70))
        self.rows["submissions"].append(row)
        self.rows["authorships"].append({"submission_id": submission_id, "person_id": author, "position": 1})
        self.add_event(author, timestamp, "submit", submission_id)
        for reviewer_id in (
            (reviewer or f"{submission_id}-referee1", f"{submission_id}-referee2") if days_ago > 35 else ()
        ):
            completed_at = timestamp + timedelta(days=self.rng.uniform(15, 33))
            review = {
                "submission_id": submission_id,
                "reviewer_id": self.add_person(reviewer_id),
                "round": 1,
                "completed_at": completed_at,
            }
            report = {"recommendation": "minor revision", "text": self.generate_text(40, prefix)}
            self.rows["reviews"].append(review | report | {"invited_at": timestamp + timedelta(days=3)})
            self.add_event(reviewer_id, completed_at, "review", submission_id)

    def add_earlier_duplicate(self, submission_id):
        """Add new evidence on a submission: an earlier duplicate that was under review at the same time."""
        (row,) = (row for row in self.rows["submissions"] if row["submission_id"] == submission_id)
        text = {"title": row["title"], "abstract": row["abstract"], "author": row["submitter_id"]}
        self.add_submission("A-earlier", (TODAY - row["submitted_at"]).days + 9, **text, decision="reject")

    def write_export(self, directory: Path):
        directory.mkdir(exist_ok=True)
        for name, rows in self.rows.items():
            pd.DataFrame(rows).to_csv(directory / f"{name}.csv", index=False)
        return directory
