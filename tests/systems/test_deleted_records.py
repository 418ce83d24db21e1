"""A database is the truth for its journals: what it no longer has stops being evidence."""

import pytest

import pseudosiamese
from tests.systems.publisher import SUBMISSIONS
from tests.systems.sources.janeway import build_janeway_tables

pytestmark = pytest.mark.slow


def test_deleted_article_is_retired_but_mass_disappearance_is_refused(load_log):
    tables = build_janeway_tables(8)
    articles = tables["submission_article"]
    log = load_log(tables, tables | {"submission_article": articles[:5] + articles[6:]})
    assert len(log["submissions"]) == len(SUBMISSIONS) - 1
    with pytest.raises(pseudosiamese.InputError, match=r"the source lacks .* add --overwrite"):
        load_log(tables, tables | {"submission_article": articles[:4]})
