"""Translation of the models' titles, and the joining of translated phrases."""

from collections.abc import Callable, Iterable
from functools import reduce

import pandas as pd

from pseudosiamese.review.i18n import N_

Gettext = Callable[[str], str]
REMOVAL_TITLE = N_("Without %(evidence)s")


def translate_models(models: pd.DataFrame, _: Gettext) -> pd.DataFrame:
    """Return ``models`` with ``title`` translated, and ``evidence``: what a model omits, or NaN."""
    prefix = REMOVAL_TITLE % {"evidence": ""}
    titles = models["title"]
    evidence = titles[titles.str.startswith(prefix)].str.removeprefix(prefix).map(_)
    removal_titles = evidence.map(lambda text: _(REMOVAL_TITLE) % {"evidence": text})
    return models.assign(title=removal_titles.combine_first(titles.map(_)), evidence=evidence)


def join_sentences(sentences: Iterable[str], _: Gettext) -> str:
    """Join one or more ``sentences``. Chinese has no space between them."""
    pattern = _("%(first)s %(second)s")
    return reduce(lambda first, second: pattern % {"first": first, "second": second}, sentences)


def join_titles(titles: Iterable[str], _: Gettext) -> str:
    """Join ``titles`` for use inside a sentence, each with its first letter in lower case."""
    return _("; ").join(title[0].lower() + title[1:] for title in titles)
