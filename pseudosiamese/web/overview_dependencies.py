"""FastAPI dependencies of the overview's pages and API routes."""

from datetime import date
from typing import Annotated

from fastapi import Depends, Query, Request

from pseudosiamese.review.overview.facts import OverviewFilters
from pseudosiamese.review.overview.figures import Selection
from pseudosiamese.review.overview.portfolio import OverviewCache, Subset
from pseudosiamese.review.overview.rankings import GroupType
from pseudosiamese.web.dependencies import BLANK_AS_NONE


async def get_overview_cache(request: Request) -> OverviewCache:
    return request.app.state.overview_cache


async def parse_overview_filters(
    journal: str | None = None,
    since: Annotated[date | None, BLANK_AS_NONE] = None,
    until: Annotated[date | None, BLANK_AS_NONE] = None,
) -> OverviewFilters:
    return OverviewFilters(journal or None, since, until)


async def parse_selection(
    type: GroupType | None = None,
    group: str | None = None,
    month: Annotated[str | None, Query(pattern=r"^[12][0-9]{3}-(0[1-9]|1[0-2])$")] = None,
    subset: Subset = Subset.ALL,
) -> Selection:
    return Selection(type, group, month, subset)


Overviews = Annotated[OverviewCache, Depends(get_overview_cache)]
QueryOverviewFilters = Annotated[OverviewFilters, Depends(parse_overview_filters)]
QuerySelection = Annotated[Selection, Depends(parse_selection)]
PageNumber = Annotated[int, Query(ge=1)]
