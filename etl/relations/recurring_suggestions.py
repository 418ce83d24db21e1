"""Email addresses that several teams suggest as reviewers."""

import numpy as np
import pandas as pd

from etl.relations.suggested_reviewers import get_suggestions
from etl.relations.suspect_domains import find_verified_suggestions
from etl.relations.teams import get_editors
from etl.relations.unrelated_teams import describe_teams
from etl.snapshot.snapshot import Snapshot, cache_per_snapshot


@cache_per_snapshot
def count_suggesting_teams(snapshot: Snapshot) -> pd.DataFrame:
    """Return the suggestions that have an email, with the columns of ``describe_teams`` for their ``person``.

    ``is_established`` is whether the log vouches for the person: as an author, an editor or a reviewer whom
    an editor chose, or by an email that is verifiably an institution's.
    """
    suggestions = get_suggestions(snapshot)
    rows = describe_teams(snapshot, suggestions.dropna(subset="email"), "person")
    reviews = snapshot.reviews
    is_suggested = (reviews["submission"] * 2**32 + reviews["person"]).isin(
        suggestions["submission"] * 2**32 + suggestions["person"]
    )
    chosen = reviews["person"][~reviews["suggested"] & ~is_suggested]
    known = np.r_[snapshot.all_authors["person"], get_editors(snapshot), chosen]
    is_verified = pd.Series(rows.index.isin(find_verified_suggestions(snapshot)), rows.index)
    return rows.assign(
        is_established=rows["person"].isin(known) | is_verified.groupby(rows["person"]).transform("any")
    )
