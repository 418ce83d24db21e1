"""Writes an ablation as a self-contained HTML page and a CSV table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from etl.load.advice import describe_addition
from etl.messages import localize_message
from pseudosiamese.ablation.breakdowns import MISSING_GROUP_LABEL
from pseudosiamese.ablation.conclusions import build_conclusions
from pseudosiamese.ablation.plots import render_plots
from pseudosiamese.ablation.results import AblationResults
from pseudosiamese.ablation.wording import translate_models
from pseudosiamese.exports import write_table
from pseudosiamese.review.i18n import get_signal_title, get_translations, translate_code
from pseudosiamese.templating import create_template_environment
from pseudosiamese.training.influence import UNNAMED_JOURNAL


@dataclass(frozen=True)
class Ablation(AblationResults):
    """What ``ablate`` returns: the measurements, with their conclusions in ``language``."""

    language: str = "en"

    @property
    def conclusions(self) -> dict[str, str]:
        """The findings in plain words, under the questions that they answer."""
        return build_conclusions(self, self.language)


def write_report(ablation: Ablation, directory: Path) -> None:
    """Write ablation.html in ``ablation.language``, and ablation.csv, which is always in English."""
    write_table(ablation.table, directory / "ablation.csv")
    page = _render_page(ablation)
    path = directory / "ablation.html"
    path.touch(mode=0o600)  # It names nobody, but it says how much misconduct each journal has.
    path.write_text(page, encoding="utf-8")


def _render_page(ablation: Ablation) -> str:
    language = ablation.language
    translations = get_translations(language)
    _ = translations.gettext
    filters: dict[str, Callable[..., Any]] = {
        "count": "{:,}".format,
        "rows": lambda table: table.to_dict("index").items(),
        "kind": partial(translate_code, language=language),
        "signal": partial(get_signal_title, language=language),
        "group": lambda name: _(name) if name == MISSING_GROUP_LABEL else name,
        "journals": lambda text: text.replace(UNNAMED_JOURNAL, _(UNNAMED_JOURNAL)),
    }
    environment = create_template_environment(
        __package__, filters, trim_blocks=True, extensions=["jinja2.ext.i18n"]
    )
    environment.install_gettext_translations(translations, newstyle=True)  # type: ignore[attr-defined]
    return environment.get_template("ablation.html").render(
        ablation=ablation,
        models=translate_models(ablation.models, _),
        plots=render_plots(ablation, language),
        additions=_describe_additions(ablation),
        missing_group_label=MISSING_GROUP_LABEL,
    )


def _describe_additions(ablation: Ablation) -> list[tuple[str, list[str]]]:
    """Return each distinct description of missing columns, with the signals that those would allow."""
    additions: dict[str, list[str]] = {}
    for columns, signals in ablation.worth_adding:
        if signals:
            additions.setdefault(localize_message(describe_addition(columns), ablation.language), signals)
    return list(additions.items())
