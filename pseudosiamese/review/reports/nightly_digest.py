"""The digest: the cases that are new or have changed since the last one, as HTML and CSV."""

import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from pseudosiamese.review.cases.reasons import build_reasons
from pseudosiamese.review.coverage import read_coverage
from pseudosiamese.review.export_alerts import ExportAlert
from pseudosiamese.review.permissions import RequestContext
from pseudosiamese.review.queue.listing import QueueFilters, build_case_export, is_unresolved, read_queue_page
from pseudosiamese.review.reports.spreadsheets import serialize_spreadsheet
from pseudosiamese.review.stages import get_stage_group
from pseudosiamese.review.templating import render_template

# Limits of the HTML digest. The CSV file has every row.
MAX_CASES = 100
MAX_MEMBERS_PER_CASE = 3


@dataclass(frozen=True)
class CaseCounts:
    """Numbers of cases, which are not confidential. The field names are keys of the webhook's JSON."""

    new: int
    changed: int  # Flagged before, and now with more submissions or more evidence.
    returned: int  # Closed, and now with new evidence.
    to_review: int
    follow_ups_due: int


def find_changed_submissions(context: RequestContext, since_run_id: int) -> pd.DataFrame:
    """Return the unresolved submissions that changed after run ``since_run_id``, most urgent first.

    The index is the stored id. The columns are ``case`` and its ``change``: "new", "changed" or "returned".
    """
    rows = context.rows.sort_values("urgency", kind="stable")
    has_changed = is_unresolved(rows) & (rows["changed_run"] > since_run_id)
    row_flags = {
        "existed": rows["first_run"] <= since_run_id,
        "judged": rows["returned"] | ~is_unresolved(rows),
    }
    case_flags = pd.DataFrame(row_flags).groupby(rows["case"]).transform("any")
    change = (
        pd.Series("new", rows.index)
        .mask(case_flags["existed"], "changed")
        .mask(case_flags["judged"], "returned")
    )
    return pd.DataFrame({"case": rows["case"], "change": change})[has_changed]


def count_cases(context: RequestContext, since_run_id: int) -> CaseCounts:
    changes = list(find_changed_submissions(context, since_run_id).drop_duplicates("case")["change"])
    queue = read_queue_page(context, QueueFilters())
    new, changed, returned = map(changes.count, ("new", "changed", "returned"))
    return CaseCounts(new, changed, returned, queue.case_count, queue.due_count)


def write_digest(
    context: RequestContext,
    since_run_id: int,
    alerts: list[ExportAlert],
    output_directory: Path,
    queue_url: str | None,
) -> Path:
    """Write the HTML and CSV files, each atomically, and return the path of the HTML file."""
    changes, coverage = find_changed_submissions(context, since_run_id), read_coverage(context)
    table = build_case_export(context, changes["case"].drop_duplicates(), changes.index)
    table.insert(1, "change", changes["change"])
    groups = (
        context.rows["urgency"]
        .reindex(table.index)
        .groupby(changes["case"])
        .transform("min")
        .map(get_stage_group)
    )
    cases = (
        table.astype(object)
        .where(table.notna(), None)
        .assign(group=groups)
        .groupby(changes["case"], sort=False)
    )
    html = render_template(
        "pseudosiamese.review",
        "digest.html",
        context.language,
        cases=[
            members.reset_index(names="stored_id").to_dict("records")
            for _, members in islice(cases, MAX_CASES)
        ],
        reasons=build_reasons(context, context.read_findings(cases.head(MAX_MEMBERS_PER_CASE).index)),
        omitted_case_count=max(0, cases.ngroups - MAX_CASES),
        max_members=MAX_MEMBERS_PER_CASE,
        counts=count_cases(context, since_run_id),
        coverage=coverage,
        alerts=[alert.format_message(context.language) for alert in alerts],
        queue_url=queue_url and queue_url.rstrip("/"),
    )
    path = (
        output_directory.absolute() / f"digest-{coverage.ended_at:%Y-%m-%d}-{context.cache.run_id:04d}.html"
    )
    write_file_atomically(path.with_suffix(".csv"), serialize_spreadsheet(table, "csv", context.language))
    write_file_atomically(path, html.encode())
    return path


def write_file_atomically(path: Path, content: bytes) -> None:
    """Replace ``path`` by renaming a temporary file that only its owner can read."""
    # The name is fixed, so that the next run overwrites the file that a killed run leaves.
    temporary_path = path.with_name(".draft")
    temporary_path.touch(mode=0o600)
    with temporary_path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary_path.replace(path)
