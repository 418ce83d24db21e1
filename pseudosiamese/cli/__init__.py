"""The command line. Each command parses options, calls the function of its name and prints the result."""

import atexit
import gc
import logging
import sys
from collections.abc import Iterator
from typing import Any

import typer

from db.errors import PseudosiameseError
from db.settings import get_settings
from pseudosiamese.cli.accounts import app as accounts
from pseudosiamese.cli.backfill import backfill
from pseudosiamese.cli.backups import backup, restore
from pseudosiamese.cli.check import check
from pseudosiamese.cli.ingest import ingest, unload
from pseudosiamese.cli.overview import overview
from pseudosiamese.cli.policies import rules_app, watch_app
from pseudosiamese.cli.privacy import erase, retention
from pseudosiamese.cli.retractions import app as retractions
from pseudosiamese.cli.review import explain, nightly, serve
from pseudosiamese.cli.score import demo, features, score
from pseudosiamese.cli.simulate import simulate
from pseudosiamese.cli.text import app as text
from pseudosiamese.cli.training import ablate, models, train
from pseudosiamese.cli.verbosity import Verbose

logger = logging.getLogger(__name__)

# Allocations between garbage collections. At the default, collections spend seconds in torch's modules.
GC_THRESHOLD = 200_000

app = typer.Typer(
    help="Screen a journal's submissions by how authors and reviewers behave. Start with: pseudosiamese demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(ingest)
app.command()(unload)
app.command()(score)
app.command()(explain)
app.command()(check)
app.command()(overview)
app.command()(nightly)
app.command()(serve)
app.command()(features)
app.command()(train)
app.command()(models)
app.command()(ablate)
app.command()(simulate)
app.command()(backfill)
app.command()(backup)
app.command()(restore)
app.command()(erase)
app.command()(retention)
app.add_typer(accounts, name="accounts")
app.add_typer(retractions, name="retractions")
app.add_typer(watch_app, name="watch")
app.add_typer(rules_app, name="rules")
app.add_typer(text, name="text")


@app.callback()
def load_custom_signals(verbose: Verbose = False) -> None:
    if path := get_settings().signals:
        from pseudosiamese.scoring.custom_signals import load_signal_file

        load_signal_file(path)


def iter_commands(group: Any, *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the words that name each command under ``group``, with the command."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iter_commands(command, *path, name)
        else:
            yield (*path, name), command


def build_root_command() -> Any:
    """Build the command tree, with the root's ``--verbose`` option also accepted after a command's name."""
    root = typer.main.get_command(app)
    for _, command in iter_commands(root):
        command.params.extend(root.params)
    return root


def main() -> None:
    """Run the command line. An expected error becomes one message and exit status 1."""
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        build_root_command()(prog_name="pseudosiamese")
    except (PseudosiameseError, OSError) as error:
        logger.debug("The command failed.", exc_info=True)
        sys.exit(f"Error: {error}")
