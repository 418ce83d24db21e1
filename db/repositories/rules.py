"""Rules for honest customs and the flags that they hide, without access control."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime

import pandas as pd
from sqlalchemy import Connection, delete, insert, select, update

from db.bulk.frames import read_frame
from db.clock import get_utc_now
from db.tables.editorial_log import submissions
from db.tables.policies import hidden_flags, rules

SCOPE_COLUMNS = "journal", "article_type", "section"


@dataclass(frozen=True)
class StoredRule:
    """See ``db.tables.policies.rules``. ``rule_id`` is 0 until it is stored."""

    journal: str
    article_type: str | None
    section: str | None
    signals: list[str]
    reason: str
    owner: str = ""
    rule_id: int = 0
    added_at: datetime = datetime.min
    ended_at: datetime | None = None
    ended_by: str | None = None

    def is_active(self, day: date) -> bool:
        """Return whether it applied at the end of ``day``."""
        return self.added_at.date() <= day and (self.ended_at is None or self.ended_at.date() > day)

    def match_submissions(self, submission_rows: pd.DataFrame) -> pd.Series:
        """Return a mask of the rows in its journal, article type and section, whatever the letter case."""
        mask = pd.Series(True, submission_rows.index)
        for column in SCOPE_COLUMNS:
            if name := getattr(self, column):
                mask &= submission_rows[column].str.lower() == name.lower()
        return mask


def read_rules(connection: Connection) -> list[StoredRule]:
    """Return every rule, ended ones included, oldest first."""
    return [
        StoredRule(**row._asdict()) for row in connection.execute(select(rules).order_by(rules.c.rule_id))
    ]


def insert_rule(connection: Connection, rule: StoredRule) -> StoredRule:
    rule = replace(rule, added_at=get_utc_now())
    values = {name: value for name, value in vars(rule).items() if name != "rule_id"}
    rule_id = connection.execute(insert(rules).values(values).returning(rules.c.rule_id)).scalar_one()
    return replace(rule, rule_id=rule_id)


def end_rule(connection: Connection, rule_id: int, actor: str) -> None:
    statement = update(rules).where(rules.c.rule_id == rule_id)
    connection.execute(statement.values(ended_at=get_utc_now(), ended_by=actor))


def read_submission_scopes(connection: Connection, journal: str) -> pd.DataFrame:
    """Return ``submission_id`` and the ``SCOPE_COLUMNS`` of a journal's submissions."""
    query = select(submissions.c.submission_id, *submissions.c[SCOPE_COLUMNS])
    return read_frame(connection, query.where(submissions.c.journal == journal))


def read_hidden_flags(connection: Connection) -> dict[str, int | None]:
    """Return the rule id by stored submission id."""
    rows = connection.execute(select(hidden_flags).order_by(hidden_flags.c.submission_id))
    return {row.submission_id: row.rule_id for row in rows}


def write_hidden_flags(connection: Connection, rule_ids: Mapping[str, int | None]) -> None:
    connection.execute(delete(hidden_flags))
    if rows := [{"submission_id": key, "rule_id": rule_id} for key, rule_id in rule_ids.items()]:
        connection.execute(insert(hidden_flags), rows)
