"""Find the submissions on which an entry of the watch list appears, in any role."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from db.ids import strip_system_prefixes
from db.repositories.watch_list import StoredWatchEntry, WatchKind
from etl.identity.accounts import get_personal_identifiers
from etl.identity.directory import is_known_by_name_only
from etl.parsing.cells import clean_dois
from etl.snapshot.editorial_log import TEXT_BATCH_SIZE
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot
from pseudosiamese.scoring.watch_sentences import MatchRole

_DOI_PATTERN = r"10\.\d{4,9}(?:/|%2[Ff])[!#-~]+"
_TRAILING_PUNCTUATION = ".,;:)]}>'"  # Of the sentence around a DOI.
_MATCH_COLUMNS = ["submission", "entry_id", "is_possible", "role", "account"]


def find_watch_matches(
    snapshot: Snapshot,
    entries: Sequence[StoredWatchEntry],
    first_runs: pd.Series,
    innocent_ids: Collection[str] = (),
) -> pd.DataFrame:
    """Return a row per submission and entry: submission, entry_id, is_possible, role and account.

    A submission counts if it arrived after the entry was added, or could still be stopped at that time.
    ``first_runs`` gives the run that first scored each stored id. The accounts ``innocent_ids`` match only an
    entry that names them, and not through a link that an impostor may have made.
    """
    matcher = _Matcher(snapshot, entries, first_runs, innocent_ids)
    parts = [*matcher.iter_person_matches(), *matcher.iter_doi_matches()]
    rows = pd.concat([part.reindex(columns=_MATCH_COLUMNS) for part in parts], ignore_index=True)
    rows = rows.fillna({"is_possible": 0, "account": MISSING_INDEX}).astype(int)
    rows = rows[matcher.is_later(rows)].sort_values(_MATCH_COLUMNS)
    covered = {(key, entry.entry_id) for entry in entries for key in entry.covered_ids}
    keys = pd.MultiIndex.from_arrays([snapshot.submission_ids.take(rows["submission"]), rows["entry_id"]])
    rows = rows[~keys.isin(covered)].drop_duplicates(["submission", "entry_id"])
    return rows.astype({"is_possible": bool}).reset_index(drop=True)


class _Matcher:
    def __init__(
        self,
        snapshot: Snapshot,
        entries: Sequence[StoredWatchEntry],
        first_runs: pd.Series,
        innocent_ids: Collection[str],
    ) -> None:
        self.snapshot, self.tables = snapshot, snapshot.tables_without_text
        self.entries = pd.DataFrame(map(vars, entries)).astype({"value": "str"}).set_index("entry_id")
        self.submission_index = pd.Index(snapshot.submission_ids)
        self.first_runs = first_runs.reindex(self.submission_index).fillna(np.inf).to_numpy()
        self.is_innocent = snapshot.account_ids.isin(list(innocent_ids)).to_numpy()

    def is_later(self, matches: pd.DataFrame) -> np.ndarray:
        """Return a mask of the ``matches`` whose submission came, or was still open, after their entry."""
        added_at = self.entries["added_at"].loc[matches["entry_id"]].to_numpy()
        return self._has_arrived_later(matches) | (self._closing_times[matches["submission"]] >= added_at)

    def iter_person_matches(self) -> Iterator[pd.DataFrame]:
        accounts = self._accounts
        direct = pd.concat(
            [
                self._join_values(accounts, "person_id", WatchKind.PERSON),
                self._join_values(accounts.assign(email=accounts["id_email"]), "email", WatchKind.EMAIL),
                self._match_identifiers(accounts),
            ]
        )[["entry_id", "account"]].drop_duplicates()
        direct = direct.join(accounts[["person", "name", "institution", "is_name_only"]], on="account")
        # Whoever bears the name gets an id that was made from it.
        yield self._join_participations(direct[direct["is_name_only"]]).assign(is_possible=1)
        direct = direct[~direct["is_name_only"]]
        others = accounts[~self.is_innocent]
        linked = direct[["entry_id", "person"]].merge(others[["person", "account"]])
        watched = pd.concat([direct, linked])[["entry_id", "account"]].drop_duplicates()
        yield self._join_participations(pd.concat([watched, self._match_domains(accounts)]))
        yield self._match_namesakes(direct, others).assign(is_possible=1)

        suggestions = self.tables["suggestions"]
        suggestions = suggestions.assign(submission=self._get_submission_indices(suggestions))
        parts = [self._match_identifiers(suggestions), self._match_domains(suggestions)]
        identifiers = get_personal_identifiers(accounts.take(watched["account"]))
        for column, values in identifiers.assign(email=identifiers["email"].str.lower()).items():
            keys = pd.DataFrame({"entry_id": watched["entry_id"].to_numpy(), column: values.array}).dropna()
            parts.append(keys.merge(suggestions[["submission", column]]))
        yield pd.concat(parts)[["entry_id", "submission"]].assign(role=MatchRole.SUGGESTED_REVIEWER)

    def iter_doi_matches(self) -> Iterator[pd.DataFrame]:
        if not (self.entries["kind"] == WatchKind.DOI).any():
            return
        submissions, references = self.tables["submissions"], self.tables["references"]
        sources = [
            (MatchRole.OWN_DOI, np.arange(len(submissions)), submissions["doi"]),
            (MatchRole.CITED_DOI, self._get_submission_indices(references), references["doi"]),
            *((MatchRole.DOI_IN_REPORT, *batch) for batch in self._iter_report_dois()),
        ]
        watched = self.entries["value"][self.entries["kind"] == WatchKind.DOI]
        watched_keys = watched.str.rstrip(_TRAILING_PUNCTUATION).rename("doi").reset_index()
        for role, indices, dois in sources:
            keys = dois.str.lower().str.rstrip(_TRAILING_PUNCTUATION).array
            yield pd.DataFrame({"submission": indices, "doi": keys}).merge(watched_keys).assign(role=role)

    def _iter_report_dois(self) -> Iterator[tuple[np.ndarray, pd.Series]]:
        """Yield submission indices and the DOIs in their reports, for those that a DOI entry can flag."""
        reviews = self.tables["reviews"]
        oldest_id = self.entries.index[self.entries["kind"] == WatchKind.DOI].min()
        submissions = self._get_submission_indices(reviews)
        is_later = self.is_later(pd.DataFrame({"submission": submissions, "entry_id": oldest_id}))
        rows = np.flatnonzero(reviews["text"].notna().to_numpy() & is_later)
        for start in range(0, len(rows), TEXT_BATCH_SIZE):
            batch = rows[start : start + TEXT_BATCH_SIZE]
            texts = pd.Series(pd.array(self.snapshot.log.read_texts("reviews", batch), "str"), batch)
            texts = texts[texts.str.contains(_DOI_PATTERN, na=False)]
            dois = texts.str.findall(_DOI_PATTERN).explode().astype("str")
            yield submissions[dois.index], clean_dois(dois.reset_index(drop=True))

    def _match_namesakes(self, watched: pd.DataFrame, accounts: pd.DataFrame) -> pd.DataFrame:
        """Match the new accounts that give a watched account's name and institution.

        An older one is a namesake's, or belongs to the person whom the watched account impersonated.
        """
        keys = watched.query("name >= 0 and institution >= 0")[["entry_id", "name", "institution"]]
        rows = self._join_participations(keys.merge(accounts[["account", "name", "institution"]]))
        is_new = pd.Series(self._has_arrived_later(rows), rows.index)
        return rows[is_new.groupby([rows["entry_id"], rows["account"]]).transform("all").astype(bool)]

    def _match_identifiers(self, rows: pd.DataFrame) -> pd.DataFrame:
        emails = self._join_values(rows, "email", WatchKind.EMAIL)
        return pd.concat([emails, self._join_values(rows, "orcid", WatchKind.ORCID)])

    def _match_domains(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Join ``rows`` to the entries for their email's host or for a domain above it."""
        if not (self.entries["kind"] == WatchKind.DOMAIN).any():
            rows = rows[:0]
        rows = rows.assign(domain=rows["email"].str.replace("^.*@", "", regex=True))
        parts = [self._join_values(rows, "domain", WatchKind.DOMAIN)]
        while len(rows := rows[rows["domain"].str.count(r"\.") > 1]):
            rows = rows.assign(domain=rows["domain"].str.replace(r"^[^.]*\.(.*)", r"\1", regex=True))
            parts.append(self._join_values(rows, "domain", WatchKind.DOMAIN))
        return pd.concat(parts)

    def _join_values(self, rows: pd.DataFrame, column: str, kind: WatchKind) -> pd.DataFrame:
        """Return the ``rows`` whose ``column`` is watched, with ``entry_id``."""
        values = self.entries["value"][self.entries["kind"] == kind].rename(column).reset_index()
        return rows[rows[column].isin(values[column])].merge(values)

    def _join_participations(self, watched: pd.DataFrame) -> pd.DataFrame:
        return watched[["entry_id", "account"]].merge(self._participations)

    def _has_arrived_later(self, matches: pd.DataFrame) -> np.ndarray:
        after_runs = self.entries["after_run"].loc[matches["entry_id"]].to_numpy()
        return self.first_runs[matches["submission"]] > after_runs

    def _get_submission_indices(self, table: pd.DataFrame) -> np.ndarray:
        return self.submission_index.get_indexer(table["submission_id"])

    @cached_property
    def _accounts(self) -> pd.DataFrame:
        """``Snapshot.accounts`` with account, person_id, orcid, id_email and is_name_only."""
        ids = self.snapshot.account_ids
        people = self.tables["people"].set_index("person_id").reindex(ids.array).reset_index(drop=True)
        people = people.assign(person_id=ids)
        source_ids = strip_system_prefixes(ids).str.lower()
        id_emails = source_ids.where(source_ids.str.contains("@", regex=False))
        # An id that has no ``people`` row may itself be an email or a name.
        is_bare_name = people["name"].isna() & people["email"].isna() & source_ids.str.contains("[^!-~]")
        return self.snapshot.accounts.assign(
            account=ids.index,
            person_id=ids,
            email=self.snapshot.accounts["email"].fillna(id_emails),
            id_email=id_emails,
            orcid=people["orcid"],
            is_name_only=(is_known_by_name_only(people) | is_bare_name) & people["orcid"].isna(),
        )

    @cached_property
    def _participations(self) -> pd.DataFrame:
        """Rows of submission, account and role. Declining an editor's invitation is no participation."""
        snapshot, reviews = self.snapshot, self.tables["reviews"]
        is_declined = reviews["declined"].fillna(False) & reviews["recommendation"].isna()
        is_suggested = reviews["suggested_by_author"].fillna(False).to_numpy(bool)
        review_roles = np.select(
            [~is_declined.to_numpy(bool), is_suggested], [MatchRole.REVIEWER, MatchRole.SUGGESTED_REVIEWER], 0
        )
        all_indices = np.arange(len(self.submission_index))
        sources = (
            (
                "authorships.person_id",
                self._get_submission_indices(self.tables["authorships"]),
                MatchRole.AUTHOR,
            ),
            ("submissions.submitter_id", all_indices, MatchRole.SUBMITTER),
            ("submissions.editor_id", all_indices, MatchRole.EDITOR),
            ("reviews.reviewer_id", self._get_submission_indices(reviews), review_roles),
        )
        return pd.concat(
            pd.DataFrame(
                {"submission": indices, "account": snapshot.get_account_indices(column), "role": role}
            )
            for column, indices, role in sources
        ).query("role > 0 and submission >= 0")

    @cached_property
    def _closing_times(self) -> np.ndarray:
        """When each submission could no longer be stopped; the far future while it still can.

        An accepted one closes on publication if its journal records that, and otherwise on acceptance.
        """
        table = self.tables["submissions"]
        is_published = table["published_at"].notna()
        journal_codes = self.snapshot.all_submissions["journal"].to_numpy()
        records_publication = is_published.groupby(journal_codes).transform("any")
        is_decided = table["decision"].isin(["reject", "withdrawn"]) | (
            (table["decision"] == "accept") & ~records_publication
        )
        times = table["published_at"].fillna(table["decided_at"]).fillna(table["submitted_at"])
        return times.where(is_published | is_decided, pd.Timestamp("2200-01-01")).to_numpy()
