"""User-defined signals. They are validated strictly, because a mistake could accuse someone falsely."""

import logging
import runpy
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from string import Formatter

import numpy as np
import pandas as pd

from db.errors import ConfigurationError, InputError
from db.repositories.editorial_log import LOG_COLUMNS
from etl.signals import SIGNALS, Kind, Signal, Statistic, register_signal
from etl.signals.definition import Detector, Text
from etl.snapshot.snapshot import MISSING_INDEX, Snapshot

__all__ = ["Kind", "Snapshot", "Statistic", "remove_signal", "signal"]

logger = logging.getLogger(__name__)

_VALID_REQUIREMENTS = {f"{table}.{column}" for table, columns in LOG_COLUMNS.items() for column in columns}
_VALID_REQUIREMENTS |= {entry for built_in in SIGNALS.values() for entry in built_in.required_columns}
_RESERVED_COLUMNS = ("related", "submission", "surprise")


def signal(
    *,
    statistic: Statistic,
    kind: Kind,
    needs: str | Sequence[str],
    title: Text,
    sentence: Text,
    innocent: Text,
) -> Callable[[Detector], Signal]:
    """Register the decorated function as a signal with the function's name, for the rest of this process.

    The function takes a ``Snapshot`` and returns a DataFrame with ``submission``, ``surprise`` and a column
    per placeholder of ``sentence``. ``needs`` lists required columns such as "reviews.text". Each text is
    English, or an (English, Chinese) pair. Registering a name again replaces that signal.
    """
    if not isinstance(statistic, Statistic) or kind not in list(Kind):
        raise ConfigurationError(
            f"statistic={statistic!r} or kind={kind!r} is invalid. "
            "Pass a statistic such as Statistic.TEAM and a kind such as Kind.MILL."
        )
    required_columns = [needs] if isinstance(needs, str) else needs
    if unknown := {column for entry in required_columns for column in entry.split("|")} - _VALID_REQUIREMENTS:
        raise ConfigurationError(
            f"needs contains '{min(unknown)}', which is not a column of a log. Write it like 'reviews.text'."
        )
    for template in [sentence] if isinstance(sentence, str) else sentence:
        _validate_sentence(template)

    def register_detector(detector: Detector) -> Signal:
        @wraps(detector)
        def run_detector(snapshot: Snapshot) -> pd.DataFrame:
            return _validate_findings(custom_signal, detector(snapshot), snapshot)

        custom_signal = register_signal(
            name=detector.__name__,
            statistic=statistic,
            kind=Kind(kind),
            required_columns=required_columns,
            title=title,
            sentence=sentence,
            innocent=innocent,
            is_custom=True,
        )(run_detector)
        return custom_signal

    return register_detector


def remove_signal(name: str) -> None:
    """Unregister the custom signal ``name``, so that later scores do not use it."""
    custom_names = get_custom_signal_names()
    if name not in custom_names:
        raise InputError(
            f"No custom signal is named {name}. Registered: {', '.join(custom_names) or 'none'}."
        )
    SIGNALS.remove_signal(name)


def get_custom_signal_names() -> list[str]:
    return [name for name in SIGNALS if SIGNALS[name].is_custom]


def load_signal_file(path: str | Path) -> None:
    """Run the Python file at ``path``, which registers custom signals."""
    if not Path(path).is_file():
        raise ConfigurationError(
            f"PSEUDOSIAMESE_SIGNALS={path} is not a file. Set it to a Python file that declares signals."
        )
    runpy.run_path(str(path))
    logger.info("Registered %d custom signals", len(get_custom_signal_names()))


def _validate_sentence(template: str) -> None:
    try:
        fields = [field for _, field, _, _ in Formatter().parse(template) if field is not None]
    except ValueError as error:
        raise ConfigurationError(f"sentence='{template}' is not a valid format string: {error}.") from None
    if not all(field.isidentifier() and field not in _RESERVED_COLUMNS for field in fields):
        raise ConfigurationError(
            f"sentence='{template}' may contain only {{person}}, {{other_person}}, {{other}} for the first"
            " related submission, and the names of your own numeric columns."
        )


def _validate_findings(custom_signal: Signal, rows: pd.DataFrame, snapshot: Snapshot) -> pd.DataFrame:
    """Return the ``rows`` of positive surprisal, with ``related`` as lists, or raise if any is invalid."""

    def build_error(problem: str) -> ConfigurationError:
        return ConfigurationError(f"The signal {custom_signal.name} {problem}. Nothing was scored.")

    if not isinstance(rows, pd.DataFrame):
        raise build_error(f"returned {type(rows).__name__}. Return a DataFrame, an empty one for no findings")
    if rows.empty:
        return pd.DataFrame()
    person_columns = rows.columns.intersection(["person", "other_person"])
    for column in ("submission", "surprise", *custom_signal.template_fields, *person_columns):
        if column not in rows:
            raise build_error(f"returned no column '{column}'")
        if not pd.api.types.is_numeric_dtype(rows[column].dropna().infer_objects()) and rows[column].count():
            raise build_error(f"returned values other than numbers in '{column}'")
    rows = rows[rows["surprise"].astype(float) > 0]
    for column in ("surprise", *custom_signal.template_fields):
        if not np.isfinite(rows[column].astype(float)).all():
            raise build_error(f"left '{column}' blank or infinite in a row whose surprise is positive")
    for column in person_columns:
        if not rows[column].dropna().between(MISSING_INDEX, len(snapshot.accounts) - 1).all():
            raise build_error(f"returned a '{column}' that is not numbered as in Snapshot.accounts")
    related = [_convert_to_list(value) for value in rows.get("related", [None] * len(rows))]
    submissions = pd.concat([rows["submission"], pd.Series(related).explode().dropna()])
    if not submissions.isin(snapshot.all_submissions.index).all():
        raise build_error(
            "returned a 'submission' or 'related' that is not numbered as in Snapshot.submissions"
        )
    return rows.assign(
        related=pd.Series([list(map(int, values)) for values in related], rows.index, dtype=object)
    )


def _convert_to_list(value: object) -> list:
    return list(value) if pd.api.types.is_list_like(value) else [] if pd.isna(value) else [value]  # type: ignore[call-overload]
