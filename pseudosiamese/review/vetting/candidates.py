"""Resolve what an editor typed to accounts, and build the log in which those people have been invited."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from db.ids import SYSTEM_SEPARATOR, strip_system_prefixes
from etl.identity.names import normalize_names
from etl.parsing.person_lists import parse_people
from etl.snapshot.as_of import get_last_activity
from etl.snapshot.editorial_log import EditorialLog
from etl.snapshot.snapshot import Snapshot
from pseudosiamese.review.cases.reasons import filter_visible_people
from pseudosiamese.review.errors import InvalidActionError, NotFoundError
from pseudosiamese.review.i18n import N_
from pseudosiamese.review.permissions import RequestContext

# Sorts after every stored id. Of namesakes without registration dates, the first id counts as the original.
_PROPOSAL_PREFIX = "\U0010fffd" + SYSTEM_SEPARATOR
_ORCID_PATTERN = r"\d{4}-\d{4}-\d{4}-\d{3}[\dX]"


@dataclass(frozen=True)
class Candidate:
    label: str  # The email, id, ORCID or name that was typed.
    account_id: str  # The account that would be invited: a stored one, or one made for the proposal.
    stored_ids: list[str]  # The person's stored accounts.
    profile: dict[str, str | None]  # The ``people`` columns of a new account.
    is_suggested: bool  # By the authors of the submission.

    @property
    def placeholder_id(self) -> str:
        """The id of a submission that stands for any invitation."""
        return _PROPOSAL_PREFIX + self.label


def resolve_candidate(
    context: RequestContext, snapshot: Snapshot, input_value: str, submission_id: str | None
) -> Candidate:
    """Resolve an email, an ORCID, an id, an unambiguous name, or ``Name (Affiliation) <email>``.

    Raises ``NotFoundError`` for the account's holder, and for an id or name that the account may not see.
    """
    value, tables = input_value.strip(), snapshot.tables_without_text
    entry = parse_people(pd.Series([value], dtype="str")).iloc[0]
    profile = entry[["name", "email", "affiliation"]].dropna().to_dict()
    orcid = pd.Series([value.upper()]).str.extract(rf"^(?:.*ORCID\.ORG/)?({_ORCID_PATTERN})$")[0][0]
    if pd.notna(orcid):
        profile = {"orcid": orcid}
    column = next((name for name in ("email", "orcid") if name in profile), None)
    label, ids, people = profile[column] if column else value, snapshot.account_ids, tables["people"]
    source_ids = strip_system_prefixes(ids)
    if column:
        is_match = ids.isin(people["person_id"][people[column] == label]) | (source_ids.str.lower() == label)
    else:
        is_match = _match_id_or_name(context, snapshot, value)
    # A suggested reviewer has an account index, but no row in ``people`` and no participation.
    is_match &= ~ids.isin(tables["suggestions"][column or "name"]) | ids.isin(people["person_id"])
    if not column and not is_match.any():
        raise NotFoundError(value)
    person_indices = snapshot.accounts["person"]
    stored_ids = ids[person_indices.isin(person_indices[is_match])].tolist()
    if column and not stored_ids:  # An account that has taken no part yet has no index in the snapshot.
        stored_ids = people["person_id"][people[column] == label].tolist()
    own_values = {identifier.lower() for identifier in context.account.known_as}
    if label.lower() in own_values or context.conflicts.person_ids.intersection(stored_ids):
        raise NotFoundError(value)

    suggestions = tables["suggestions"]
    suggestions = suggestions[suggestions[column] == label] if column else suggestions[:0]
    suggestions = suggestions[
        suggestions["submission_id"].isin(
            list(context.read_visible_submissions(suggestions["submission_id"]))
        )
    ]
    is_own = suggestions["submission_id"] == submission_id
    for row in pd.concat([suggestions[is_own], suggestions]).head(1).to_dict("records"):
        profile = {name: text for name, text in row.items() if pd.notna(text)} | profile
    account_id = ids[is_match].iloc[0] if is_match.any() else next(iter(stored_ids), _PROPOSAL_PREFIX + label)
    return Candidate(label, account_id, stored_ids, profile, bool(is_own.any()))


def _match_id_or_name(context: RequestContext, snapshot: Snapshot, value: str) -> pd.Series:
    """Return a mask of the visible accounts with this id, or else with this name. They must be one person."""
    ids, people = snapshot.account_ids, snapshot.tables_without_text["people"]

    def select_visible(is_match: pd.Series) -> pd.Series:
        return ids.isin(filter_visible_people(context, ids[is_match].tolist()))

    is_match = select_visible((ids == value) | (strip_system_prefixes(ids) == value))
    if not is_match.any():
        name = normalize_names(pd.Series([value], dtype="str")).iloc[0]
        is_match = select_visible(ids.isin(people["person_id"][normalize_names(people["name"]) == name]))
    if snapshot.accounts["person"][is_match].nunique() > 1:
        raise InvalidActionError(N_("Several people have that name or id. Give an email or an ORCID."))
    return is_match


def add_invitations(
    log: EditorialLog, candidates: Sequence[Candidate], submission_id: str | None
) -> EditorialLog:
    """Return ``log`` with an open invitation per candidate, dated at its last activity.

    Without ``submission_id``, each is invited to a placeholder submission that has no authors.
    """
    now = get_last_activity(log.tables_without_text)
    new_accounts = [
        each.profile | {"person_id": each.account_id} for each in candidates if not each.stored_ids
    ]
    invitations = pd.DataFrame(
        {
            "submission_id": [submission_id or each.placeholder_id for each in candidates],
            "reviewer_id": [each.account_id for each in candidates],
            "suggested_by_author": [(submission_id and each.is_suggested) or None for each in candidates],
            "invited_at": now,
        }
    )
    added = {"people": [pd.DataFrame(new_accounts)], "reviews": [invitations]}
    if submission_id is None:
        added["submissions"] = [invitations[["submission_id"]].assign(submitted_at=now)]
    return log.apply_changes(added, {})
