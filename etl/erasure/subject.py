"""Decide which occurrences in the log are the person to erase, and which may be a namesake's."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from db.errors import InputError
from db.ids import SYSTEM_SEPARATOR, extract_systems, strip_system_prefix
from db.repositories.records import read_participations, read_suggestions
from db.repositories.watch_list import is_only_on_watch_list
from etl.identity.directory import PersonDirectory, is_known_by_name_only
from etl.identity.names import NameIndex, normalize_names

MAX_IDS_IN_ERROR = 10
_AUTHOR_ROLES = ("author", "submitter")


@dataclass(frozen=True, order=True)
class Namesake:
    """An occurrence of the person's name that nothing links to them."""

    submission_id: str
    role: str  # A role in the submission, or "note", or "account" for one in the review service.
    name: str
    person_id: str = ""  # Set if the occurrence has an id or email of its own.


@dataclass(frozen=True)
class ErasureSubject:
    person_ids: list[str]
    identifiers: list[str]  # Lower-case emails and ORCIDs that nobody else uses.
    distinct_ids: list[str]  # The source ids that are not just the name.
    names: list[str]  # Every linked spelling.
    submission_ids: set[str]  # In any role.
    confirmed_ids: Collection[str]  # The submissions on which the operator says that the name is theirs.
    byline_names: pd.DataFrame  # Their rows of ``PersonDirectory.bylines``.
    suggestions: pd.DataFrame  # Their rows of ``suggestions``.
    namesakes: list[Namesake]
    is_any_bearer: bool  # The operator gave only a name, which therefore is theirs wherever it stands alone.


def find_subject(
    connection: Connection,
    directory: PersonDirectory,
    person: str,
    system: str | None,
    confirmed_ids: Collection[str],
) -> ErasureSubject:
    """Return the one person whom an id, email or name identifies.

    A name with no id or email beside it is theirs on a submission that they wrote or submitted, or that is in
    ``confirmed_ids``. If ``person`` is a name and ``confirmed_ids`` is empty, it is theirs everywhere.
    """
    accounts, suggestions = directory.accounts, read_suggestions(connection)
    is_name_only = is_known_by_name_only(accounts)
    is_in_system = (extract_systems(accounts["person_id"]) == system) | (system is None)
    is_matched = directory.match_accounts([person]) & is_in_system
    is_matched &= ~(is_name_only & directory.account_names.find_equal([person]))
    is_listed = (suggestions["email"] == person.lower()).any() or is_only_on_watch_list(connection, person)
    is_name = not is_matched.any() and not is_listed
    is_any_bearer = is_name and not confirmed_ids
    if is_any_bearer:
        is_matched = directory.account_names.find_equal([person]) & is_in_system & ~is_name_only
    _require_one_person(directory, is_matched, person)
    is_subject = directory.expand_accounts(is_matched, "person")
    identifiers = _find_unshared_identifiers(directory, is_subject)
    identifiers |= {person.lower()} if is_listed and not is_matched.any() else set()
    is_suggested = suggestions["email"].isin(identifiers) | suggestions["orcid"].str.lower().isin(identifiers)
    names = sorted({*accounts["name"][is_subject].dropna(), *suggestions["name"][is_suggested].dropna()})
    names += [person] * is_name

    is_similar = directory.account_names.find_compatible(names)
    roles = _read_roles(connection, accounts[is_similar | is_subject])
    is_own_authorship = roles["account"].map(is_subject) & roles["part"].isin(_AUTHOR_ROLES)
    linked_ids = {*confirmed_ids, *roles["submission_id"][is_own_authorship]}
    is_linked = accounts.index.isin(roles["account"][roles["submission_id"].isin(linked_ids)])
    is_equal = directory.account_names.find_equal(names)
    is_subject |= is_name_only & is_in_system & ((is_similar & is_linked) | (is_equal & is_any_bearer))

    bylines = directory.bylines[directory.byline_names.find_compatible(names)]
    bylines = bylines.assign(is_equal=directory.byline_names.find_equal(names)[bylines.index])
    is_own_byline = select_own_byline_names(bylines) & bylines["submission_id"].isin(linked_ids)
    is_own_byline |= bylines["is_equal"] & is_any_bearer
    suggestion_names = NameIndex(suggestions["name"])
    is_similar_suggestion = suggestion_names.find_compatible(names)
    is_suggested |= is_similar_suggestion & suggestions["submission_id"].isin(confirmed_ids)
    is_suggested |= suggestion_names.find_equal(names) & suggestions["email"].isna() & is_any_bearer
    if not (is_subject.any() or is_own_byline.any() or is_suggested.any() or confirmed_ids or is_listed):
        raise InputError(
            f"No one in the log has the id, email or name '{person}'. Find theirs by searching the queue."
        )

    is_own_role = roles["account"].map(is_subject).astype(bool)
    other_roles = roles[~is_own_role & (roles["part"] != "named")]
    other_ids = other_roles["source_id"].mask(other_roles["account"].map(is_name_only).astype(bool), "")
    namesakes = {
        *_list_namesakes(other_roles.assign(role=other_roles["part"], person_id=other_ids)),
        *_list_namesakes(bylines[~is_own_byline].assign(role="author", person_id="")),
        *_list_namesakes(
            suggestions[is_similar_suggestion & ~is_suggested].assign(role="suggested reviewer", person_id="")
        ),
    }
    occurrences = accounts[is_subject], bylines[is_own_byline], suggestions[is_suggested]
    return ErasureSubject(
        person_ids=accounts["person_id"][is_subject].tolist(),
        identifiers=sorted(identifiers),
        distinct_ids=accounts["source_id"][is_subject & ~is_name_only].tolist(),
        names=sorted({name for rows in occurrences for name in rows["name"].dropna()}) or names,
        submission_ids={
            key for rows in (roles[is_own_role], *occurrences[1:]) for key in rows["submission_id"]
        },
        confirmed_ids=confirmed_ids,
        byline_names=occurrences[1],
        suggestions=occurrences[2],
        namesakes=sorted(namesakes),
        is_any_bearer=is_any_bearer,
    )


def select_own_byline_names(candidates: pd.DataFrame) -> pd.Series:
    """Return a mask of an author's own byline names, among ``candidates`` compatible with their name.

    That is the spelling that ``is_equal`` to theirs or, failing one, the submission's only candidate.
    """
    return candidates["is_equal"] | ~candidates["submission_id"].duplicated(keep=False)


def list_conflict_keys(identifiers: Collection[str], names: Collection[str]) -> list[str]:
    """Return the values under which an erased person's submissions are recorded and looked up."""
    name_keys = normalize_names(pd.Series(list(names), dtype="str")).dropna()
    return [*(strip_system_prefix(value).lower() for value in identifiers), *name_keys]


def _require_one_person(directory: PersonDirectory, is_matched: pd.Series, person: str) -> None:
    if directory.links["person"][is_matched].nunique() > 1:
        person_ids = directory.accounts["person_id"][is_matched].str.replace(SYSTEM_SEPARATOR, ": ")
        raise InputError(
            f"'{person}' matches more than one person ({', '.join(person_ids[:MAX_IDS_IN_ERROR])}). Nothing"
            " was erased. Pass an id or name that only one has, and --system if the id is in several systems"
            " (--system '' for the shared ids)."
        )


def _find_unshared_identifiers(directory: PersonDirectory, is_subject: pd.Series) -> set[str]:
    own, others = (
        set(pd.concat([rows["email"], rows["orcid"].str.lower()]).dropna().tolist())
        for rows in (directory.accounts[is_subject], directory.accounts[~is_subject])
    )
    return own - others


def _read_roles(connection: Connection, accounts: pd.DataFrame) -> pd.DataFrame:
    """Return ``read_participations`` of ``accounts``, with ``account`` (their index), name and source_id."""
    rows = read_participations(connection, person_ids=accounts["person_id"].tolist())
    roles = pd.DataFrame(rows, columns=["submission_id", "person_id", "part"], dtype="str")
    return roles.merge(accounts[["person_id", "source_id", "name"]].reset_index(names="account"))


def _list_namesakes(rows: pd.DataFrame) -> list[Namesake]:
    return [
        Namesake(strip_system_prefix(submission_id), *values)
        for submission_id, *values in rows[["submission_id", "role", "name", "person_id"]].to_numpy()
    ]
