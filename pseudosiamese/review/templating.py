"""Rendering of the templates that editors read, with translations and formatting filters."""

import math
from functools import cache, partial
from typing import Any

from jinja2 import Environment

from db.repositories.case_history import WATCH_KIND
from pseudosiamese.review.i18n import (
    PARTICIPANT_LABELS,
    ROLE_LABELS,
    format_timestamp,
    get_translations,
    translate_code,
)
from pseudosiamese.templating import create_template_environment


def render_template(package: str, name: str, language: str, /, **variables: Any) -> str:
    """Render the template ``name`` of ``package``. None is rendered as an empty string."""
    return _get_environment(package, language).get_template(name).render(variables)


@cache
def _get_environment(package: str, language: str) -> Environment:
    _ = get_translations(language).gettext
    environment = create_template_environment(
        package,
        {
            "label": partial(translate_code, language=language),
            "suspected_kind": lambda kind: (
                translate_code(kind, language)
                if kind == WATCH_KIND
                else _("Possible %(kind)s") % {"kind": translate_code(kind, language).lower()}
            ),
            "participant_label": lambda role: _(PARTICIPANT_LABELS[role]),
            "role_label": lambda role: _(ROLE_LABELS[role]),
            "timestamp": format_timestamp,
            "date": lambda timestamp: f"{timestamp:%Y-%m-%d}" if timestamp else "",
            "score": _format_score,
        },
        finalize=lambda value: "" if value is None else value,
        extensions=["jinja2.ext.i18n"],
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.install_gettext_translations(get_translations(language), newstyle=True)  # type: ignore[attr-defined]
    environment.globals["language"] = language
    return environment


def _format_score(score: float | None) -> str:
    """Round down to three decimals, and to at most 0.999, so that no score reads as certain."""
    return "" if score is None else f"{min(math.floor(score * 1000), 999) / 1000:.3f}"
