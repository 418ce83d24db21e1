"""The dashboard, the board report, the rankings as files, and the submissions behind a figure."""

from fastapi import APIRouter, Request, Response

from pseudosiamese.review.overview.figures import read_selected_submissions
from pseudosiamese.review.overview.rankings import GroupType
from pseudosiamese.review.reports.spreadsheets import serialize_spreadsheet
from pseudosiamese.web.dependencies import PageContext
from pseudosiamese.web.overview_dependencies import (
    Overviews,
    PageNumber,
    QueryOverviewFilters,
    QuerySelection,
)
from pseudosiamese.web.overview_report import build_template_variables
from pseudosiamese.web.rendering import render_page

router = APIRouter()


@router.get("/overview")
def show_overview(
    request: Request, context: PageContext, overviews: Overviews, filters: QueryOverviewFilters
) -> Response:
    variables = build_template_variables(
        context, overviews.get_overview(context, filters), "", show_names=True
    )
    return render_page(request, "overview.html", journals=context.journals, **variables)


@router.get("/overview/report")
def show_board_report(
    request: Request,
    context: PageContext,
    overviews: Overviews,
    filters: QueryOverviewFilters,
    names: bool = False,
) -> Response:
    variables = build_template_variables(context, overviews.get_overview(context, filters), "", names)
    return render_page(request, "overview_report.html", styles=None, **variables)


@router.get("/overview/export")
def export_ranking(
    context: PageContext,
    overviews: Overviews,
    filters: QueryOverviewFilters,
    type: GroupType = GroupType.JOURNAL,
) -> Response:
    content = serialize_spreadsheet(overviews.get_overview(context, filters).build_export(type), "csv")
    headers = {"Content-Disposition": f'attachment; filename="{type}s.csv"'}
    return Response(content, media_type="text/csv", headers=headers)


@router.get("/overview/submissions")
def show_selected_submissions(
    request: Request,
    context: PageContext,
    overviews: Overviews,
    filters: QueryOverviewFilters,
    selection: QuerySelection,
    page: PageNumber = 1,
) -> Response:
    listing = read_selected_submissions(context, overviews.get_overview(context, filters), selection, page)
    return render_page(
        request, "overview_submissions.html", listing=listing, selection=selection, filters=filters
    )
