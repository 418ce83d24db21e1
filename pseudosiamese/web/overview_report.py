"""The ``overview`` function, which writes the board report and the whole rankings."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from markupsafe import Markup

from db.clock import get_utc_now
from db.engine import open_database
from db.errors import InputError
from pseudosiamese.exports import write_table
from pseudosiamese.review.coverage import read_coverage
from pseudosiamese.review.i18n import get_translations
from pseudosiamese.review.overview.facts import OverviewFilters
from pseudosiamese.review.overview.figures import DEFAULT_GROUP_COUNT, build_figures
from pseudosiamese.review.overview.portfolio import Overview, OverviewCache, Totals
from pseudosiamese.review.overview.rankings import GroupType
from pseudosiamese.review.permissions import RequestContext, open_read_context
from pseudosiamese.review.reports.nightly_digest import write_file_atomically
from pseudosiamese.review.service import ReviewService
from pseudosiamese.review.templating import render_template

STYLE_SHEETS = [Path(__file__).with_name("static") / name for name in ("base.css", "overview.css")]


@dataclass(frozen=True)
class Portfolio:
    """The figures of ``overview``. Each ranking starts with the group that lies furthest from its peers."""

    totals: Totals
    months: pd.DataFrame
    journals: pd.DataFrame
    sections: pd.DataFrame
    editors: pd.DataFrame
    reviewers: pd.DataFrame


def overview(
    out: str | Path | None = None,
    *,
    db: str | Path | None = None,
    journal: str | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    names: bool = False,
    language: str = "en",
    link: str | None = None,
) -> Portfolio:
    """Rank journals, sections, editors and reviewers, and write the report and CSV files to ``out``.

    ``since`` and ``until`` are submission dates. ``overview.html`` names people only with ``names``; the CSV
    files always do. With ``link``, the URL of the queue, each figure in the report opens its submissions.
    """
    get_translations(language)
    if link and not link.startswith(("http://", "https://")):
        raise InputError(f"link='{link}' is not a URL. Give the queue's address, starting with https://.")
    filters = OverviewFilters(journal, _parse_date("since", since), _parse_date("until", until))
    with open_read_context(ReviewService(open_database(db, create=False)), language=language) as context:
        if journal is not None and journal not in context.journals:
            raise InputError(
                f"journal='{journal}' is not in the log. Choose from: {', '.join(context.journals)}."
            )
        result = OverviewCache().get_overview(context, filters)
        variables = build_template_variables(context, result, link and link.rstrip("/"), show_names=names)
    tables = {f"{group_type}s": result.build_export(group_type) for group_type in GroupType}
    if out is not None:
        for name, table in {**tables, "months": result.months}.items():
            write_table(table, Path(out, f"{name}.csv"))
        styles = Markup("\n".join(path.read_text() for path in STYLE_SHEETS))
        html = render_template(
            "pseudosiamese.web", "overview_report.html", language, **variables, styles=styles
        )
        write_file_atomically(Path(out, "overview.html"), html.encode())
    return Portfolio(result.totals, result.months, **tables)


def build_template_variables(
    context: RequestContext,
    result: Overview,
    base_url: str | None,
    show_names: bool,
    max_group_count: int = DEFAULT_GROUP_COUNT,
) -> dict[str, Any]:
    """Return the variables of ``overview_macros.html``. If ``base_url`` is None, figures have no links."""

    def build_figure_url(**selection: object) -> str | None:
        # The key of a person in a URL would name them.
        is_withheld = selection.get("type") in (GroupType.EDITOR, GroupType.REVIEWER) and not show_names
        if base_url is None or is_withheld:
            return None
        query = {key: value for key, value in (vars(result.filters) | selection).items() if value}
        return f"{base_url}/overview/submissions?{urlencode(query)}"

    return {
        "figures": build_figures(result, max_group_count),
        "filters": result.filters,
        "coverage": read_coverage(context),
        "created_at": get_utc_now(),
        "show_names": show_names,
        "build_figure_url": build_figure_url,
    }


def _parse_date(parameter: str, value: str | date | None) -> date | None:
    try:
        return None if value is None else date.fromisoformat(str(value)[:10])
    except ValueError:
        raise InputError(
            f"{parameter}='{value}' is not a date. Write it as year-month-day, such as 2024-03-31."
        ) from None
