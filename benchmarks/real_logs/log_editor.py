"""A mutable copy of a real log, with the operations that schemes are planted with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

from .host_logs import drop_unreferenced_people
from .planting import (
    TRUTH_COLUMNS,
    Planting,
    Tables,
    compute_revision_dates,
    compute_turnaround_days,
    parse_dates,
)

Item = TypeVar("Item")
MIN_TURNAROUND_DAYS = 30  # Faster submissions are not ordinary research articles, and are left unmodified.
MIN_AUTHOR_COUNT = 2
YEAR = 365  # In days.


class LogEditor:
    """Alters existing submissions, so that columns that a scheme does not touch keep their real values.

    `tables` has the tables and columns of the eLife log. A submission is planted at most once.
    """

    def __init__(self, tables: Tables, foreign_texts: pd.DataFrame, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.foreign_texts = foreign_texts
        self.submissions = tables["submissions"].astype(object).set_index("submission_id")
        self.reviews = tables["reviews"].astype(object).reset_index(drop=True)
        self.host_people = tables["people"].set_index("person_id")
        self.people: dict[str, dict[str, Any]] = self.host_people.to_dict("index")
        self._authorships = tables["authorships"].sort_values("position", key=pd.to_numeric, kind="stable")
        author_ids = self._authorships["person_id"].astype(object)
        self.bylines: dict[str, list[str]] = (
            author_ids.groupby(self._authorships["submission_id"]).agg(list).to_dict()
        )
        self.added_authors: dict[str, list[str]] = {}  # By submission: the authors who joined at revision.
        self.author_counts = pd.Series(self.bylines).str.len().reindex(self.submissions.index, fill_value=0)
        self.is_available = (
            (compute_turnaround_days(self.submissions) >= MIN_TURNAROUND_DAYS)
            & (self.author_counts >= MIN_AUTHOR_COUNT)
            & self.submissions[["title", "abstract", "editor_id"]].notna().all(axis=1)
        )
        self.submitted_at = parse_dates(self.submissions["submitted_at"])
        self._review_indices = self.reviews.groupby("submission_id").groups
        self._host_names = self.host_people["name"].dropna().tolist()
        self._used_names = set(self._host_names)
        self._truth: dict[str, tuple[str, str, str, bool]] = {}
        self._group_counts: Counter[tuple[str, str]] = Counter()

    def choose(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def sample(self, items: Sequence[Item], count: int) -> list[Item]:
        return [items[index] for index in self.rng.choice(len(items), count, replace=False)]

    def reserve_submissions(
        self, count: int, period_days: int, mask: pd.Series | None = None, *, same_topic: bool = False
    ) -> list[str]:
        """Reserve `count` available submissions in `mask` from one random period, and return their ids.

        The period is extended if it has too few. With `same_topic`, the submissions are a random one's
        nearest neighbors by TF-IDF.
        """
        dates = self.submitted_at[self.is_available if mask is None else self.is_available & mask]
        if len(dates) < count:
            raise ValueError(
                f"A scheme needs {count} suitable submissions, and the log has {len(dates)} left. "
                "Use a larger sample or fewer schemes."
            )
        anchor_id = self.choose(dates.index)
        distances = (dates - dates[anchor_id]).dt.days.abs()
        candidates = dates.index[distances <= max(period_days / 2, distances.nsmallest(count).max())]
        if same_topic:
            indices = self.submissions.index.get_indexer([anchor_id, *candidates])
            cosines = (self._topic_vectors[indices[1:]] @ self._topic_vectors[indices[:1]].T).toarray()
            candidates = candidates[np.argsort(-cosines.ravel(), kind="stable")[:count]]
        submission_ids = self.sample(candidates, count)
        self.is_available[submission_ids] = False
        return submission_ids

    def label_group(
        self, submission_ids: Iterable[str], scheme: str, variant: str, *, misconduct: bool
    ) -> None:
        """Record `submission_ids` in the truth as one new group."""
        self._group_counts[scheme, variant] += 1
        group = f"{scheme}/{variant}/{self._group_counts[scheme, variant]}"
        for submission_id in submission_ids:
            self._truth[submission_id] = (scheme, variant, group, misconduct)
            self.is_available[submission_id] = False

    @cached_property
    def contacts(self) -> pd.DataFrame:
        """Per submission, `person_id` and `domain` of the last author with an email and no other role.

        The name is unique in the log, so that editing this person affects no other submission.
        """
        people = self.host_people.drop_duplicates("name", keep=False).dropna(subset=["email", "affiliation"])
        other_role_ids = pd.concat([self.submissions["editor_id"], self.reviews["reviewer_id"]]).dropna()
        authors = self._authorships.drop_duplicates("person_id", keep=False)
        authors = authors.join(people[~people.index.isin(other_role_ids)], on="person_id", how="inner")
        authors = authors.drop_duplicates("submission_id", keep="last").set_index("submission_id")
        authors["domain"] = authors["email"].str.partition("@")[2].str.lower()
        return authors[["person_id", "domain"]].reindex(self.submissions.index)

    @cached_property
    def anonymous_report_counts(self) -> pd.Series:
        reports = self.reviews[self.reviews["reviewer_id"].isna() & self.reviews["text"].notna()]
        return reports["submission_id"].value_counts().reindex(self.submissions.index, fill_value=0)

    @cached_property
    def scholar_ids(self) -> list[str]:
        """The host's people who have a name, an email and an affiliation."""
        return self.host_people.dropna(subset=["name", "email", "affiliation"]).index.tolist()

    def create_person(self, template_id: str | None = None, **overrides: str | None) -> str:
        """Add a person with a new name at the institution of `template_id` (default: a random scholar)."""
        person = dict(self.people[template_id or self.choose(self.scholar_ids)])
        while person["name"] in self._used_names:
            given_source, surname_source = self.sample(self._host_names, 2)
            person["name"] = f"{given_source.split()[0]} {surname_source.split()[-1]}"
        self._used_names.add(person["name"])
        if pd.notna(person["email"]):
            person["email"] = (
                f"{person['name'].lower().replace(' ', '.')}@{person['email'].partition('@')[2]}"
            )
        if pd.notna(person["orcid"]):
            person["orcid"] = self._generate_orcid()
        person_id = f"p{self.rng.bytes(5).hex()}"
        self.people[person_id] = person | overrides
        return person_id

    def set_email_domain(self, person_id: str, domain: str) -> None:
        person = self.people[person_id]
        person["email"] = f"{person['email'].partition('@')[0]}@{domain}"

    def set_last_author(self, submission_id: str, person_id: str) -> None:
        if person_id not in self.bylines[submission_id]:
            self.bylines[submission_id][-1] = person_id

    def set_editor(self, submission_id: str, editor_id: str) -> None:
        """Replace the editor, also in the review that the previous editor wrote, if there is one."""
        for index in self._review_indices.get(submission_id, ()):
            if self.reviews.at[index, "reviewer_id"] == self.submissions.at[submission_id, "editor_id"]:
                self.reviews.at[index, "reviewer_id"] = editor_id
        self.submissions.at[submission_id, "editor_id"] = editor_id

    def scale_turnaround(self, submission_id: str, factor: float) -> None:
        """Multiply the time to the decision by `factor`. The publication date moves by the same days."""
        decided_at = pd.Timestamp(self.submissions.at[submission_id, "decided_at"])
        shift = pd.Timedelta(days=round((decided_at - self.submitted_at[submission_id]).days * (factor - 1)))
        for column in ("decided_at", "published_at"):
            if pd.notna(value := self.submissions.at[submission_id, column]):
                self.submissions.at[submission_id, column] = f"{pd.Timestamp(value) + shift:%Y-%m-%d}"

    def get_anonymous_reports(self, submission_id: str) -> list[int]:
        """Return the indices in `reviews` of the submission's rows with a text and no reviewer."""
        return [
            index
            for index in self._review_indices.get(submission_id, ())
            if pd.isna(self.reviews.at[index, "reviewer_id"]) and pd.notna(self.reviews.at[index, "text"])
        ]

    def assign_reviewer(self, submission_id: str, reviewer_id: str) -> int:
        """Attribute one of the submission's anonymous reports to `reviewer_id`, and return its index."""
        index = self.choose(self.get_anonymous_reports(submission_id))
        self.reviews.at[index, "reviewer_id"] = reviewer_id
        return index

    def build_planting(self) -> Planting:
        authorships = pd.Series(self.bylines, name="person_id").explode().rename_axis("submission_id")
        authorships = authorships.reset_index()
        authorships["position"] = (authorships.groupby("submission_id").cumcount() + 1).astype(str)
        if self.added_authors:
            added_pairs = list(pd.Series(self.added_authors).explode().items())
            is_added = pd.MultiIndex.from_frame(authorships[["submission_id", "person_id"]]).isin(added_pairs)
            revised_at = authorships["submission_id"].map(compute_revision_dates(self.submissions))
            submitted_at = authorships["submission_id"].map(self.submissions["submitted_at"])
            authorships["added_at"] = revised_at.where(is_added, submitted_at)
        people = pd.DataFrame(self.people.values(), pd.Index(self.people, name="person_id")).sort_index()
        tables = {
            "submissions": self.submissions.reset_index(),
            "people": people.reset_index(),
            "authorships": authorships,
            "reviews": self.reviews,
        }
        truth = pd.DataFrame(self._truth.values(), pd.Index(self._truth, name="submission_id"), TRUTH_COLUMNS)
        tables = {name: table.astype("str") for name, table in tables.items()}
        return Planting(drop_unreferenced_people(tables), truth)

    @cached_property
    def _topic_vectors(self) -> csr_matrix:
        texts = self.submissions["title"].fillna("") + " " + self.submissions["abstract"].fillna("")
        return TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(texts)

    def _generate_orcid(self) -> str:
        """Return a random ORCID with a valid ISO 7064 MOD 11-2 check digit."""
        digits = f"{self.rng.integers(10**7, 10**8):015d}"
        total = 0
        for digit in digits:
            total = (total + int(digit)) * 2
        digits += "0123456789X"[(12 - total % 11) % 11]
        return "-".join(digits[start : start + 4] for start in range(0, 16, 4))
