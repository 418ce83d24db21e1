"""Random samples of unflagged submissions, whose verdicts give an estimate of the screening's recall."""

from dataclasses import dataclass

import pandas as pd

from db.clock import get_utc_now
from db.repositories.accounts import Account
from db.repositories.case_history import Status
from db.repositories.review_state import read_audit_ids, write_audit_ids
from db.repositories.search import count_unflagged, sample_unflagged
from pseudosiamese.review.permissions import RequestContext, open_write_context
from pseudosiamese.review.queue.recall_estimation import RecallEstimate, estimate_recall
from pseudosiamese.review.queue.search import SubmissionSummary, read_summaries
from pseudosiamese.review.service import STATUSES, ReviewService

SAMPLE_SIZE = 10  # Submissions added per draw.
OVERSAMPLING_FACTOR = 20  # Candidates per submission drawn, because the account may not see some.


@dataclass(frozen=True)
class Audit:
    sample: list[SubmissionSummary]  # Those without a closing verdict first.
    audited_count: int  # Sampled, unflagged and closed.
    false_negative_count: int  # Audited and confirmed.
    true_positive_count: int  # Flagged and confirmed.
    recall: RecallEstimate | None
    unaudited_journals: list[str]  # ``recall`` says nothing of these.


def draw_audit_sample(service: ReviewService, account: Account) -> None:
    """Add ``SAMPLE_SIZE`` random unflagged submissions that the account may see to the audit sample."""
    with open_write_context(service, account) as context:
        connection = context.connection
        drawn_ids = set(read_audit_ids(connection))
        # Submissions that already have a verdict stay eligible, or the sample would be biased to clean ones.
        candidate_ids = sample_unflagged(
            connection, account.journals, len(drawn_ids) + OVERSAMPLING_FACTOR * SAMPLE_SIZE
        )
        visible = context.read_visible_submissions(candidate_ids)
        new_ids = [key for key in candidate_ids if key in visible and key not in drawn_ids]
        write_audit_ids(connection, new_ids[:SAMPLE_SIZE], get_utc_now())


def read_audit(context: RequestContext) -> Audit:
    sample = read_summaries(context, read_audit_ids(context.connection))
    sample.sort(key=lambda summary: summary.is_closed)
    audited = pd.DataFrame(
        [
            (summary.submission.journal or "", 1, summary.status is Status.CONFIRMED)
            for summary in sample
            if summary.is_closed and not summary.flagged
        ],
        columns=["journal", "audited", "missed"],
    )
    rows = context.rows[context.rows["flagged"]]
    flags = pd.DataFrame(
        {
            "journal": rows["journal"].astype("str").fillna(""),
            "flagged": 1,
            "judged": rows["status"].isin([index for index, status in enumerate(STATUSES) if status.closed]),
            "caught": rows["status"] == STATUSES.index(Status.CONFIRMED),
        }
    )
    unflagged = pd.Series(count_unflagged(context.connection, context.account.journals), name="unflagged")
    strata = pd.concat([audited.groupby("journal").sum(), flags.groupby("journal").sum(), unflagged], axis=1)
    strata = strata.astype(float).fillna(0).astype(int)
    return Audit(
        sample,
        int(strata["audited"].sum()),
        int(strata["missed"].sum()),
        int(strata["caught"].sum()),
        estimate_recall(strata),
        sorted(strata.index[(strata["audited"] == 0) & (strata["unflagged"] > 0)]),
    )
