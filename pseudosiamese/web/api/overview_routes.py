"""The overview in the JSON API."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from pseudosiamese.review.overview.figures import (
    DEFAULT_GROUP_COUNT,
    OverviewFigures,
    SubmissionPage,
    build_figures,
    read_selected_submissions,
)
from pseudosiamese.web.api import schemas
from pseudosiamese.web.dependencies import ApiContext, create_api_context
from pseudosiamese.web.overview_dependencies import (
    Overviews,
    PageNumber,
    QueryOverviewFilters,
    QuerySelection,
)

MAX_GROUP_COUNT = 1000

router = APIRouter(prefix="/api", dependencies=[Depends(create_api_context)])


class SelectedSubmissions(schemas.ResponseModel):
    name: str | None
    submission_count: int
    page: int
    page_count: int
    submissions: list[schemas.Listing]


@router.get("/overview")
def get_overview(
    context: ApiContext,
    overviews: Overviews,
    filters: QueryOverviewFilters,
    limit: Annotated[int, Query(ge=1, le=MAX_GROUP_COUNT)] = DEFAULT_GROUP_COUNT,
) -> OverviewFigures:
    """Totals, monthly figures, and the first `limit` journals, sections, editors and reviewers."""
    return build_figures(overviews.get_overview(context, filters), limit)


@router.get("/overview/submissions", response_model=SelectedSubmissions)
def get_overview_submissions(
    context: ApiContext,
    overviews: Overviews,
    filters: QueryOverviewFilters,
    selection: QuerySelection,
    page: PageNumber = 1,
) -> SubmissionPage:
    """The submissions that a figure of the overview counts, fifty to a page."""
    return read_selected_submissions(context, overviews.get_overview(context, filters), selection, page)
