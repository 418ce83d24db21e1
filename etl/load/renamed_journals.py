"""Recognition of a renamed journal, so that its editors keep their access."""

from collections.abc import Mapping

import pandas as pd
from sqlalchemy import Connection

from db.repositories.accounts import read_accounts, update_account
from db.repositories.records import read_journals
from etl.load.diff import TableDiff
from etl.messages import Message


def find_renamed_journals(
    connection: Connection, diff: TableDiff, submissions: pd.DataFrame
) -> tuple[dict[str, str], list[str]]:
    """Return the new name of each renamed journal by its old name, and warnings.

    A journal is renamed if the incoming ``submissions`` no longer use its name, and give all of its rows one
    name that is new to the log. A merger grants no access, since it would expose the other journal's cases.
    """
    if diff.stored.empty:
        return {}, []
    moves = pd.DataFrame({"old": diff.stored["journal"], "new": diff.incoming["journal"]}).dropna()
    moves = moves[~moves["old"].isin(submissions["journal"].dropna().unique())].drop_duplicates()
    if moves.empty:
        return {}, []
    is_rename = ~moves["new"].isin(read_journals(connection))
    is_rename &= ~moves["old"].duplicated(keep=False) & ~moves["new"].duplicated(keep=False)
    warnings: list[str] = [
        Message(
            f"Journal '{old}' is now called '{new}'. Its editors' accounts get the new name too.",
            f"期刊“{old}”已更名为“{new}”，其编辑账号已同时获得新刊名的权限。",
        )
        if renamed
        else Message(
            f"Submissions of journal '{old}' have moved to '{new}'. Accounts with only '{old}' no longer"
            " see them; grant access with `pseudosiamese accounts change`.",
            f"期刊“{old}”的稿件已转入“{new}”。只有“{old}”权限的账号将看不到它们；"
            "请用 `pseudosiamese accounts change` 授权。",
        )
        for old, new, renamed in zip(moves["old"], moves["new"], is_rename, strict=True)
    ]
    return dict(zip(moves["old"][is_rename], moves["new"][is_rename], strict=True)), warnings


def grant_renamed_journals(connection: Connection, new_names: Mapping[str, str]) -> None:
    """Add the new names to the accounts that have the old ones, which older submissions may still bear."""
    for account in read_accounts(connection) if new_names else ():
        if added := {new_names[name] for name in account.journals or () if name in new_names}:
            update_account(connection, account.email, journals=sorted(added.union(account.journals or ())))
