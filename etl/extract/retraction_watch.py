"""The reader of the Retraction Watch CSV."""

from pathlib import Path

import pandas as pd

from db.errors import InputError
from etl.extract.files.sheets import read_sheets
from etl.parsing.cells import clean_dois
from etl.parsing.dates import MONTH_FIRST, DateColumn
from etl.parsing.headers import normalize_header

_HEADERS = {
    "doi": "OriginalPaperDOI",
    "noticed_at": "RetractionDate",
    "nature": "RetractionNature",
    "reasons": "Reason",
}
# Kind -> the reasons that state it, in order of precedence. Mere concerns about peer review state nothing.
_REASONS_BY_KIND = {
    "mill": "paper mill",
    "editor": "rogue editor",
    "fake_reviewer": "(?:fake|compromised) peer review",
}


def read_notices(path: Path) -> pd.DataFrame:
    """Return a row per notice, with ``doi`` and ``nature`` in lower case, ``noticed_at`` and ``kind``.

    ``kind`` is NaN unless a reason is a paper mill or manipulated review. Unreadable cells are NaN too.
    """
    sheets = read_sheets(path)
    cells = sheets[0].cells.rename(columns=normalize_header) if sheets else pd.DataFrame()
    if missing := [header for header in _HEADERS.values() if normalize_header(header) not in cells]:
        raise InputError(
            f"{path.name} has no column '{missing[0]}'. Nothing was imported. Pass the Retraction Watch CSV"
            f" as Crossref publishes it, with the columns {', '.join(_HEADERS.values())}."
        )
    columns = {name: cells[normalize_header(header)] for name, header in _HEADERS.items()}
    dates = DateColumn(columns["noticed_at"])
    if dates.evidence.is_mixed:
        raise InputError(
            f"{path.name}, column 'RetractionDate': {dates.evidence.ambiguity}. Nothing was imported."
            " Pass the file as it was downloaded."
        )
    kinds = pd.Series(None, cells.index, "str")
    for kind, reason in _REASONS_BY_KIND.items():
        has_reason = columns["reasons"].str.contains(rf"(?:^|;)[\s+]*{reason}\s*(?:;|$)", case=False)
        kinds = kinds.mask(kinds.isna() & has_reason, kind)
    notices = pd.DataFrame(
        {
            "doi": clean_dois(columns["doi"]).str.lower(),
            "nature": columns["nature"].str.lower(),
            "noticed_at": dates.parse(dates.evidence.order or MONTH_FIRST, None).dt.normalize(),
            "kind": kinds,
        }
    )
    return notices.reindex(notices.index.union(list(sheets[0].malformed_rows)))
