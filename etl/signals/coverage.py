"""Which signals can run on a log, and which missing columns would enable the most."""

from etl.signals.registry import SIGNALS

# Reported as the missing requirement of a custom signal that the previous run had.
MISSING_DECLARATION = "the file that declares it, in PSEUDOSIAMESE_SIGNALS"
# Reported as the missing requirement of a signal that the model in use leaves out.
MISSING_RETRAINING = "a retrained model (pseudosiamese train)"


def find_unavailable_signals(populated_columns: set[str]) -> dict[str, list[str]]:
    """Return the missing columns of each signal that cannot run."""
    return {
        name: missing
        for name, signal in SIGNALS.items()
        if (missing := signal.get_missing_columns(populated_columns))
    }


def find_available_signals(populated_columns: set[str]) -> list[str]:
    return [name for name, signal in SIGNALS.items() if not signal.get_missing_columns(populated_columns)]


def rank_missing_columns(populated_columns: set[str]) -> list[tuple[tuple[str, ...], list[str]]]:
    """Return (columns to add together, signals that they enable), with the most signals per column first."""
    unavailable = find_unavailable_signals(populated_columns)
    enabled_signals: dict[tuple[str, ...], list[str]] = {}
    for requirements in unavailable.values():
        columns = tuple(sorted({requirement.partition("|")[0] for requirement in requirements}))
        if all("." in column for column in columns):
            still_unavailable = find_unavailable_signals(populated_columns | set(columns))
            enabled_signals[columns] = sorted(unavailable.keys() - still_unavailable.keys())
    return sorted(enabled_signals.items(), key=lambda item: (-len(item[1]) / len(item[0]), item[0]))
