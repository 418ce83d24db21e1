"""Detection of open cases that journals and conflicts of interest hide from every account."""

from dataclasses import replace

from db.ids import strip_system_prefix
from db.repositories.accounts import read_accounts
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.listing import is_unresolved

MAX_IDS_IN_WARNING = 10


def describe_unseen_cases(context: RequestContext) -> list[str]:
    """Return a warning for the operator if accounts exist, but none can see some unresolved submission."""
    accounts, rows = read_accounts(context.connection), context.cache.rows
    unseen_ids = rows.index[is_unresolved(rows)]
    for account in accounts:
        if len(unseen_ids):
            unseen_ids = unseen_ids.difference(replace(context, account=account).rows.index, sort=False)
    if not (accounts and len(unseen_ids)):
        return []
    listed_ids = ", ".join(map(strip_system_prefix, unseen_ids[:MAX_IDS_IN_WARNING]))
    return [
        f"No account can see {len(unseen_ids):,} of the submissions in open cases ({listed_ids}"
        f"{', ...' * (len(unseen_ids) > MAX_IDS_IN_WARNING)}): each account lacks the journal or has a"
        " conflict of interest. Add an independent editor with `accounts add`."
    ]
