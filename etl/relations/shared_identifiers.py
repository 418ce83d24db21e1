"""Identifiers (devices, IP addresses, email domains) that accounts share, and whether each is private.

A private identifier belongs to one party. A public one is a VPN, a carrier, a common browser or an email
provider.
"""

import numpy as np
import pandas as pd
from scipy import special

from etl.grouping import (
    build_composite_key,
    build_edges_by_key,
    count_distinct_by_group,
    count_group_sizes,
    drop_duplicate_keys,
    label_connected_components,
)
from etl.relations.email_domains import classify_email_domains
from etl.relations.similar_manuscripts import group_resubmissions
from etl.relations.teams import get_editors, get_first_authors, get_submission_contributors, get_team_members
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot, cache_per_snapshot

LOGIN_MARGIN_DAYS = 14  # A login this long before submission or after decision still belongs to a submission.
MIN_CAMPUS_FRACTION = 0.5  # A campus has more than this fraction of its affiliated users at one institution,
MIN_CAMPUS_USERS = 2  # and at least this many.
MIN_AFFILIATED_FRACTION = 0.5  # Of an identifier's authors, for institutions to define its parties.
MIN_INVOLVED_REVIEW_FRACTION = 0.5  # A bystander has less of their reviews on the identifier's submissions.
BYSTANDER_RATE_FACTOR = 0.8  # Bystander rate on a public identifier, over the rate of reviewers and editors.
BYSTANDER_RATE_RANGE = (0.02, 0.5)  # Bounds on that bystander rate.
PRIVATE_BYSTANDER_RATIO = 0.3  # Bystander rate on a private identifier, over that on a public one.
MAX_PRIVATE_USER_FRACTION = 0.2  # An identifier is public if more than this fraction of all users have it,
MAX_PRIVATE_ACCOUNTS = 40  # and more than this many accounts.
PUBLIC_LOG_ODDS = -20  # The log odds of being private that it then gets.
PRIVATE_PRIOR_LOG_ODDS = 5  # Divided by sqrt(accounts): with few users, an identifier is presumed private.


class SharedIdentifierIndex:
    """The accounts and submissions that use each identifier of one type.

    Attributes:
        users: ``identifier`` and ``person``, for all identifiers.
        uses: ``identifier``, ``person``, ``submission`` (possibly missing), ``first_at`` and ``last_at``, for
            the identifiers that several people use.
        use_counts: Each person's number of uses of any identifier.
        authors: ``identifier``, ``person``, ``institution`` and ``submission``, for the contributors who used
            a shared identifier during a submission.
        identifiers: Statistics indexed by shared identifier; see ``_compute_statistics``.
    """

    def __init__(self, snapshot: Snapshot, uses: pd.DataFrame) -> None:
        self._snapshot = snapshot
        self.users = drop_duplicate_keys(uses[["identifier", "person"]])
        sharing_users = self.users[count_group_sizes(self.users["identifier"]) > 1]
        self.uses = uses[uses["identifier"].isin(sharing_users["identifier"].unique())]
        self.use_counts = np.bincount(uses["person"], minlength=len(snapshot.accounts))
        self.authors = self._match_uses_to_submissions()
        self.identifiers = self._compute_statistics(sharing_users)

    @property
    def resubmission_groups(self) -> np.ndarray:
        return group_resubmissions(self._snapshot)

    def estimate_private_probability(self, identifiers: pd.Series) -> np.ndarray:
        """Return the probability that each of ``identifiers`` belongs to one party; 0 if not shared."""
        statistics = self.identifiers.reindex(identifiers)
        prior = PRIVATE_PRIOR_LOG_ODDS / np.sqrt(statistics["account_count"])
        return np.nan_to_num(special.expit((statistics["private_log_odds"] + prior).to_numpy(float)))

    def select_multiparty_authors(self) -> pd.DataFrame:
        """Return the ``authors`` on identifiers that unrelated parties share, joined with ``identifiers``."""
        rows = self.authors.join(self.identifiers, on="identifier")
        return rows[rows["party_count"] > 1]

    def _match_uses_to_submissions(self) -> pd.DataFrame:
        snapshot, uses = self._snapshot, self.uses
        contributors = get_submission_contributors(snapshot)
        contributors = contributors[contributors["person"].isin(uses["person"].unique())]
        direct = uses.loc[uses["submission"] != MISSING_INDEX, ["identifier", "person", "submission"]]
        contributor_keys = contributors["submission"] * 2**32 + contributors["person"]
        direct = direct[(direct["submission"] * 2**32 + direct["person"]).isin(contributor_keys)]
        # A login names no submission. It counts only for an identifier that the person never used directly.
        user_keys = build_composite_key(uses, "identifier", "person")
        logins = uses[(uses["submission"] == MISSING_INDEX) & ~user_keys.isin(user_keys[direct.index])]
        logins = logins[["identifier", "person", "first_at", "last_at"]].merge(contributors)
        logins = snapshot.join_submission_columns(logins, "submitted", "decided")
        is_before = logins["last_at"] < logins["submitted"] - LOGIN_MARGIN_DAYS
        is_after = logins["first_at"] > logins["decided"] + LOGIN_MARGIN_DAYS
        rows = drop_duplicate_keys(pd.concat([direct, logins.loc[~(is_before | is_after), direct.columns]]))
        return rows.assign(institution=snapshot.accounts["institution"].to_numpy()[rows["person"]])

    def _compute_statistics(self, users: pd.DataFrame) -> pd.DataFrame:
        """Return a row per shared identifier.

        - ``account_count``: its users.
        - ``author_count``, ``resubmission_group_count``, ``first_author_count``, ``institution_count``:
          distinct values among its ``authors``.
        - ``affiliated_count``, ``top_institution_count``: its authors with any institution, and with the most
          common one.
        - ``has_affiliations``: whether most of its authors have an institution.
        - ``component_count``: see ``_count_coauthor_components``.
        - ``party_count``: a lower bound on the unrelated parties that use it.
        - ``private_log_odds``: see ``_compute_private_log_odds``.
        """
        snapshot, authors = self._snapshot, self.authors
        rows = users["identifier"].value_counts().sort_index().to_frame("account_count")
        affiliated = drop_duplicate_keys(
            authors[authors["institution"] != MISSING_INDEX], "identifier", "person"
        )
        institution_sizes = (
            affiliated.groupby(["identifier", "institution"], sort=False).size().groupby("identifier")
        )
        codes, identifiers = authors["identifier"].factorize()
        counted_values = {
            "author_count": authors["person"],
            "resubmission_group_count": group_resubmissions(snapshot)[authors["submission"]],
            "first_author_count": get_first_authors(snapshot)["person"].to_numpy()[authors["submission"]],
        }
        rows = rows.assign(
            **{
                name: pd.Series(count_distinct_by_group(values, codes), identifiers)
                for name, values in counted_values.items()
            },
            institution_count=institution_sizes.size(),
            affiliated_count=institution_sizes.sum(),
            top_institution_count=institution_sizes.max(),
            component_count=self._count_coauthor_components(),
        ).fillna(0)
        # A campus has visitors and people who have moved, but most of its users name one institution.
        is_campus = rows["top_institution_count"] > MIN_CAMPUS_FRACTION * rows["affiliated_count"]
        is_campus &= rows["top_institution_count"] >= MIN_CAMPUS_USERS
        has_affiliations = rows["affiliated_count"] >= MIN_AFFILIATED_FRACTION * rows["author_count"]
        party_count = (
            rows["institution_count"].mask(is_campus, 1).where(has_affiliations, rows["component_count"])
        )
        return rows.assign(
            party_count=np.minimum(party_count, rows[list(counted_values)].min(axis=1)),
            has_affiliations=has_affiliations,
            private_log_odds=self._compute_private_log_odds(users, rows["account_count"]),
        )

    def _count_coauthor_components(self) -> pd.Series:
        """Return, per identifier, the connected components of its submissions, linked by common authors."""
        rows = drop_duplicate_keys(self.authors[["identifier", "submission"]]).reset_index(drop=True)
        members = rows.reset_index().merge(get_team_members(self._snapshot)[["submission", "person"]])
        members["key"] = build_composite_key(members, "identifier", "person")
        components = label_connected_components(len(rows), *build_edges_by_key(members, "index", ["key"]))
        return rows["identifier"][components == rows.index].value_counts()

    def _compute_private_log_odds(self, users: pd.DataFrame, account_counts: pd.Series) -> pd.Series:
        """Return, per identifier, the log likelihood ratio of being private against being public.

        A public identifier is also used by bystanders: editors, and reviewers of other people's submissions.
        """
        assignments, editors = _get_review_assignments(self._snapshot), get_editors(self._snapshot)
        reviews = users.merge(assignments)
        reviewed_authors = self.authors[self.authors["submission"].isin(reviews["submission"].unique())]
        reviewed_uses = drop_duplicate_keys(reviewed_authors[["identifier", "submission"]])
        reviews = reviews.merge(reviewed_uses.assign(involved=1.0), how="left").fillna({"involved": 0})
        involved_fraction = reviews.groupby(["identifier", "person"], sort=False)["involved"].mean()
        uninvolved = involved_fraction[involved_fraction < MIN_INVOLVED_REVIEW_FRACTION].reset_index()
        staff = users[users["person"].isin(editors)]
        bystanders = pd.concat([uninvolved[["identifier", "person"]], staff]).drop_duplicates()
        bystander_counts = bystanders.groupby("identifier").size().reindex(account_counts.index, fill_value=0)
        is_user = self.use_counts > 0
        base_rate = is_user[pd.unique(np.r_[assignments["person"], editors])].sum() / (is_user.sum() + 1)
        public_rate = np.clip(BYSTANDER_RATE_FACTOR * base_rate, *BYSTANDER_RATE_RANGE)
        other_log_odds = np.log((1 - PRIVATE_BYSTANDER_RATIO * public_rate) / (1 - public_rate))
        log_odds = (
            bystander_counts * np.log(PRIVATE_BYSTANDER_RATIO)
            + (account_counts - bystander_counts) * other_log_odds
        )
        max_accounts = max(MAX_PRIVATE_USER_FRACTION * is_user.sum(), MAX_PRIVATE_ACCOUNTS)
        return log_odds.mask(account_counts > max_accounts, PUBLIC_LOG_ODDS)


# A conference's IP address has several users within a week, most of whom also use other IP addresses.
CONFERENCE_MIN_ACCOUNTS = 4
CONFERENCE_MAX_DAYS = 7
CONFERENCE_MIN_VISITOR_FRACTION = 0.7
CONFERENCE_LOG_ODDS_PENALTY = 6  # Subtracted from its log odds of being private.


class _IpAddressIndex(SharedIdentifierIndex):
    def _compute_private_log_odds(self, users: pd.DataFrame, account_counts: pd.Series) -> pd.Series:
        by_identifier = self.uses.groupby("identifier")
        active_days = by_identifier["last_at"].max() - by_identifier["first_at"].min()
        is_visitor = np.bincount(self.users["person"])[users["person"]] > 1
        visitor_fraction = pd.Series(is_visitor, users.index).groupby(users["identifier"]).mean()
        is_conference = (
            (account_counts >= CONFERENCE_MIN_ACCOUNTS)
            & (active_days <= CONFERENCE_MAX_DAYS)
            & (visitor_fraction >= CONFERENCE_MIN_VISITOR_FRACTION)
        )
        return (
            super()._compute_private_log_odds(users, account_counts)
            - CONFERENCE_LOG_ODDS_PENALTY * is_conference
        )


@cache_per_snapshot
def _get_review_assignments(snapshot: Snapshot) -> pd.DataFrame:
    reviews = snapshot.reviews
    return drop_duplicate_keys(reviews.loc[reviews["person"] != MISSING_INDEX, ["person", "submission"]])


def _aggregate_events(snapshot: Snapshot, identifiers: np.ndarray) -> pd.DataFrame:
    """Return ``first_at`` and ``last_at`` per person, submission and value of ``identifiers``."""
    events = snapshot.events[["person", "submission", "at"]].assign(identifier=identifiers)[
        identifiers != MISSING_INDEX
    ]
    codes, keys = build_composite_key(events, "identifier", "person", "submission").factorize()
    first, last = np.full(len(keys), len(codes)), np.zeros(len(keys), int)
    np.minimum.at(first, codes, np.arange(len(codes)))
    np.maximum.at(last, codes, np.arange(len(codes)))
    # Events are sorted by time.
    uses = events.take(first).rename(columns={"at": "first_at"}).reset_index(drop=True)
    return uses.assign(last_at=events["at"].to_numpy()[last])


# A user agent or a product name describes software that many computers run, unless it includes a unique id.
_BROWSER_PATTERN = (
    r"mozilla/|\b(?:chrom(?:e|ium)|firefox|safari|edge|opera|msie|explorer|windows|macintosh|mac ?os|linux"
    r"|android|i(?:os|phone|pad))(?:\b|\d)|浏览器|^[a-z -]+/\d[\d.]*$|^(?:desktop|mobile|tablet"
    r"|pc|web|unknown|other)$"
)
_UNIQUE_ID_PATTERN = r"\b[a-f]*\d+[a-f][0-9a-f]{7,}\b|\b[0-9a-f]{8}-[0-9a-f]{4}-"
MIN_COMMON_DEVICE_USERS = 10  # A value that this many people have is common.
MAX_COMMON_DEVICE_FRACTION = 0.6  # Of (person, value) pairs. Above it, the column holds hashed browser names.


@cache_per_snapshot
def find_identifying_devices(snapshot: Snapshot) -> np.ndarray:
    """Return a mask, by device code, of the values that identify a computer and not a type of browser."""
    events = snapshot.events[snapshot.events["device"] != MISSING_INDEX]
    first_rows = events["device"].drop_duplicates()
    values = snapshot.tables_without_text["events"]["device"].loc[first_rows.index].str.lower()
    user_counts = count_group_sizes(drop_duplicate_keys(events[["device", "person"]])["device"])
    # The extra element is for MISSING_INDEX.
    is_identifying = np.zeros(first_rows.to_numpy().max(initial=-1) + 2, bool)
    if (user_counts >= MIN_COMMON_DEVICE_USERS).sum() <= MAX_COMMON_DEVICE_FRACTION * len(user_counts):
        is_identifying[first_rows] = ~values.str.contains(_BROWSER_PATTERN) | values.str.contains(
            _UNIQUE_ID_PATTERN
        )
    return is_identifying


def has_identifying_device(snapshot: Snapshot, device_ip_pairs: pd.Series) -> np.ndarray:
    """Return whether each identifier of ``index_device_ip_pairs`` has a real device, not a browser's name."""
    return find_identifying_devices(snapshot)[device_ip_pairs.to_numpy(np.int64) // 2**32]


@cache_per_snapshot
def index_devices(snapshot: Snapshot) -> SharedIdentifierIndex:
    """Return the index of the devices that ``find_identifying_devices`` selects."""
    devices = snapshot.events["device"].to_numpy()
    devices = np.where(find_identifying_devices(snapshot)[devices], devices, MISSING_INDEX)
    return SharedIdentifierIndex(snapshot, _aggregate_events(snapshot, devices))


@cache_per_snapshot
def index_ip_addresses(snapshot: Snapshot) -> SharedIdentifierIndex:
    return _IpAddressIndex(snapshot, _aggregate_events(snapshot, snapshot.events["ip"].to_numpy()))


@cache_per_snapshot
def index_device_ip_pairs(snapshot: Snapshot) -> SharedIdentifierIndex:
    """Return the index whose identifiers are ``device * 2**32 + ip_address``."""
    device, ip_address = snapshot.events["device"].to_numpy(), snapshot.events["ip"].to_numpy()
    is_missing = (device == MISSING_INDEX) | (ip_address == MISSING_INDEX)
    pairs = np.where(is_missing, MISSING_INDEX, device * 2**32 + ip_address)
    return SharedIdentifierIndex(snapshot, _aggregate_events(snapshot, pairs))


def estimate_private_pair_probability(snapshot: Snapshot, device_ip_pairs: pd.Series) -> np.ndarray:
    """Return the probability that the device or the IP address of each pair is private."""
    device = index_devices(snapshot).estimate_private_probability(device_ip_pairs // 2**32)
    ip_address = index_ip_addresses(snapshot).estimate_private_probability(device_ip_pairs % 2**32)
    return 1 - (1 - device) * (1 - ip_address)


@cache_per_snapshot
def index_email_domains(snapshot: Snapshot) -> SharedIdentifierIndex:
    """Return the index of the domains that are neither a public provider's nor an institution's."""
    domains = classify_email_domains(snapshot)
    # Every other account gets a unique identifier, so it counts only towards the number of users.
    codes = domains["private_domain"].mask(
        domains["private_domain"] == MISSING_INDEX, len(domains) + domains.index.to_series()
    )
    uses = pd.DataFrame({"identifier": codes, "person": snapshot.accounts["person"]})[domains["has_email"]]
    return SharedIdentifierIndex(
        snapshot, uses.assign(submission=MISSING_INDEX, first_at=-np.inf, last_at=np.inf)
    )
