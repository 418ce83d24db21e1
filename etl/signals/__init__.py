"""The signals. Importing this package registers the built-in ones in ``SIGNALS``."""

# The import order is the order of SIGNALS, which breaks ties between findings of equal surprisal.
# isort: off
from etl.signals.author import access as author_access, edits, handling, identity, overlap, team, volume
from etl.signals.editor import decisions, patterns
from etl.signals.author import bylines
from etl.signals import association
from etl.signals.reviewer import access as reviewer_access, leniency, nomination, pace, reports, ties
from etl.signals.reviewer import identity as reviewer_identity
from etl.signals import exchanges, suspect_domains
from etl.signals.author import added_outsiders
from etl.signals.editor import scope
from etl.signals.reviewer import citations, suggestions

# isort: on
from etl.signals.definition import Kind, Role, Signal, Statistic
from etl.signals.registry import SIGNALS, register_signal

__all__ = ["SIGNALS", "Kind", "Role", "Signal", "Statistic", "register_signal"]
