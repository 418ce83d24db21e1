"""Schemes that share no IP address and reuse no manuscript, each with its honest look-alikes."""

from collections.abc import Callable, Collection

import pandas as pd

from ..log_editor import LogEditor
from ..planting import Planting, Tables
from . import added_authors, citation_demands, editor_exchanges, email_domains, mills, out_of_scope, rings

# Editors come first, because they reserve the other submissions of real editors. Added authors come last,
# because they record revisions of bylines that must be final.
SCHEMES: dict[str, Callable[[LogEditor], None]] = {
    editor_exchanges.SCHEME: editor_exchanges.plant_editor_exchanges,
    email_domains.SCHEME: email_domains.plant_email_domains,
    mills.SCHEME: mills.plant_mills,
    rings.SCHEME: rings.plant_rings,
    citation_demands.SCHEME: citation_demands.plant_citation_demands,
    out_of_scope.SCHEME: out_of_scope.plant_out_of_scope_issues,
    added_authors.SCHEME: added_authors.plant_added_authors,
}


def plant_schemes(
    tables: Tables, foreign_texts: pd.DataFrame, seed: int, schemes: Collection[str] = tuple(SCHEMES)
) -> Planting:
    """Return a copy of `tables` with every variant and look-alike of `schemes` planted into it.

    Args:
        tables: The eLife log, or a period of it.
        foreign_texts: The result of `read_foreign_texts`.
        seed: Determines the submissions, people and wording.
        schemes: Keys of `SCHEMES`.
    """
    if unknown_names := sorted(set(schemes) - SCHEMES.keys()):
        raise ValueError(f"schemes has the unknown names {unknown_names}. Choose from {list(SCHEMES)}.")
    log = LogEditor(tables, foreign_texts, seed)
    for name, plant_scheme in SCHEMES.items():
        if name in schemes:
            plant_scheme(log)
    return log.build_planting()
