"""``check`` in the JSON API. These routes store nothing."""

from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Depends, Form, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from pseudosiamese.review.overview.figures import Group
from pseudosiamese.web.api import schemas
from pseudosiamese.web.checks import read_uploads, run_upload_check, run_vetting
from pseudosiamese.web.dependencies import ApiContext, create_api_context

router = APIRouter(prefix="/api", dependencies=[Depends(create_api_context)])
TableName = Literal["submissions", "people", "authorships", "reviews", "events", "suggestions", "references"]


class CheckTables(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tables: dict[TableName, list[dict[str, str | bool | int | float | None]]] = Field(
        description="Rows by table name, with the columns that `ingest` reads."
    )
    system: str | None = None


class CheckPeople(BaseModel):
    model_config = ConfigDict(extra="forbid")

    people: list[str] = Field(description="Each an email, ORCID, id, name, or `Name (Affiliation) <email>`.")
    submission: str | None = Field(
        None, description="The submission to be reviewed. Omit it for a guest editor."
    )


class CheckedPaper(schemas.ResponseModel):
    paper: schemas.Paper = Field(validation_alias="submission")
    score: float
    flagged: bool
    kind: str | None
    reasons: list[schemas.Reason]


class CheckedPapers(schemas.ResponseModel):
    submissions: list[CheckedPaper]
    withheld: int = Field(validation_alias="withheld_count")
    problems: list[str]


class CheckedPerson(schemas.ResponseModel):
    label: str
    accounts: list[schemas.Profile]
    has_profile: bool
    reasons: list[schemas.Reason]
    cases: list[schemas.PersonCase]
    mention_count: int
    mentions: list[schemas.Mention]
    records: list[Group]


class CheckedPeople(schemas.ResponseModel):
    paper: schemas.Paper | None = Field(validation_alias="submission")
    people: list[CheckedPerson]
    not_run: list[schemas.NotRun]


@router.post("/check", response_model=CheckedPapers)
def post_check(request: Request, context: ApiContext, body: CheckTables) -> Any:
    """Score submissions as if their rows were loaded."""
    files = {
        f"{name}.csv": pd.DataFrame(rows, dtype=object).to_csv(index=False).encode(errors="replace")
        for name, rows in body.tables.items()
        if rows
    }
    return run_upload_check(request, context, files, body.system)


@router.post("/check/files", response_model=CheckedPapers)
def post_check_files(
    request: Request, context: ApiContext, files: list[UploadFile], system: Annotated[str, Form()] = ""
) -> Any:
    """Score the submissions in exported files as if they were loaded."""
    return run_upload_check(request, context, read_uploads(files), system)


@router.post("/check/people", response_model=CheckedPeople)
def post_check_people(request: Request, context: ApiContext, body: CheckPeople) -> Any:
    """Vet proposed reviewers of a submission, or a guest editor."""
    return run_vetting(request, context, body.people, body.submission)
