"""Groups of teams that review each other. Used for both review rings and honest small fields."""

import numpy as np

from ..core.arrays import Array, rank_within_groups
from ..core.log import Cases, Log

AUTHOR_DROPOUT = 0.3
ONE_WAY_PROBABILITY = 0.35  # Reviews form a directed cycle, so that no two teams review each other.
REPORT_COUNT_RANGE = (1, 4)  # From other teams, per submission; upper bound exclusive.


def assign_reciprocal_reviewers(log: Log, cases: Cases, team_count: Array) -> tuple[Array, Array]:
    """Divide each case among `team_count` teams whose last authors review each other's submissions.

    Return `parent` and the ids of the changed assignments.
    """
    team = cases.rank % team_count
    log.copy_authors(cases.ids, cases.ids[cases.start + team], AUTHOR_DROPOUT)
    heads = log.get_last_authors(cases.ids)
    one_way = cases.broadcast_first(log.draw_mask(ONE_WAY_PROBABILITY, len(cases)))
    report_count = np.minimum(log.rng.integers(*REPORT_COUNT_RANGE, len(cases)), team_count - 1)
    parent, assignments = log.get_assignments(cases.ids, np.where(one_way, 1, report_count))
    offset = (log.rng.integers(team_count - 1) * ~one_way)[parent] + rank_within_groups(parent)
    reviewing_team = (team[parent] + 1 + offset % (team_count - 1)[parent]) % team_count[parent]
    log.update_assignments(assignments, reviewer=heads[cases.start[parent] + reviewing_team])
    return parent, assignments
