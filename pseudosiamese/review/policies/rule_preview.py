"""Find the flags that a new rule would hide, by scoring the log as the next run will."""

from threading import Lock

from sqlalchemy import Engine

from db.engine import begin_read
from db.repositories.rules import StoredRule, read_rules
from db.repositories.scores import read_latest_run
from pseudosiamese.defaults import DEFAULT_FALSE_POSITIVE_RATE
from pseudosiamese.model.current import load_current_model
from pseudosiamese.review.policies.screening import build_rule_masks, combine_rule_masks
from pseudosiamese.roles import Roles
from pseudosiamese.scoring.pipeline import compute_scores
from pseudosiamese.scoring.snapshot_loader import load_snapshot

_PREVIEW_LOCK = Lock()  # A server holds one snapshot in memory at a time.


def find_flags_hidden_by_rule(engine: Engine, rule: StoredRule) -> list[str]:
    """Return the stored ids that the model flags under the rules in force, and not with ``rule`` added."""
    with _PREVIEW_LOCK:
        snapshot = load_snapshot(engine)
        with begin_read(engine) as connection:
            model, run = load_current_model(connection), read_latest_run(connection)
            rules = [*(stored for stored in read_rules(connection) if stored.ended_at is None), rule]
            masks = build_rule_masks(connection, snapshot, rules)
        rate = run.false_alarms if run else DEFAULT_FALSE_POSITIVE_RATE
        before, after = (
            compute_scores(snapshot, model, Roles.COMBINED, rate, hidden).scores["flagged"]
            for hidden in (combine_rule_masks(rules[:-1], masks[:-1]), combine_rule_masks(rules, masks))
        )
        return snapshot.submission_ids[before & ~after].tolist()
