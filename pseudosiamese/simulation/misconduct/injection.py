"""Entry point that divides a share of submissions among the kinds of misconduct."""

import numpy as np

from db.errors import InputError

from ..core.log import Log
from .duplicates import inject_duplicates
from .editors import inject_rogue_editors
from .paper_mills import inject_paper_mills
from .reviewers import inject_fake_reviewers, inject_review_mills, inject_review_rings

MAX_MISCONDUCT_SHARE = 0.5
# Mean and concentration of the Dirichlet distribution from which each publisher draws its mix.
KIND_SHARES = {"mill": 0.33, "duplicate": 0.15, "fake_reviewer": 0.19, "collusion": 0.15, "editor": 0.18}
KIND_CONCENTRATION = 25
AUTHOR_RUN_FRACTION, REVIEW_MILL_FRACTION = 0.82, 0.18  # Of the kind `fake_reviewer`.


def validate_misconduct_share(share: float) -> None:
    if not 0 <= share <= MAX_MISCONDUCT_SHARE:
        raise InputError(
            f"misconduct={share} is out of range. Pass 0 to {MAX_MISCONDUCT_SHARE}, such as 0.07 for 7%."
        )


def inject_misconduct(log: Log, share: float, allow_translation: bool) -> None:
    """Turn about `share` of the submissions into misconduct. `allow_translation` applies to duplicates."""
    mix = log.rng.dirichlet(KIND_CONCENTRATION * np.array(list(KIND_SHARES.values())))
    mill, duplicate, fake_reviewer, collusion, editor = share * mix
    inject_rogue_editors(log, editor)
    inject_review_rings(log, collusion)
    inject_fake_reviewers(log, AUTHOR_RUN_FRACTION * fake_reviewer)
    inject_review_mills(log, REVIEW_MILL_FRACTION * fake_reviewer)
    inject_paper_mills(log, mill)
    inject_duplicates(log, duplicate, allow_translation)
