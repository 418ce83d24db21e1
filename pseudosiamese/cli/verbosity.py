"""The ``--verbose`` option, which every command accepts."""

import logging
from typing import Annotated

import typer

LOGGER_NAMES = ("db", "etl", "pseudosiamese")
LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"

_handler = logging.StreamHandler()
_handler.setFormatter(logging.Formatter(LOG_FORMAT))


def configure_logging(verbose: bool) -> None:
    """If ``verbose``, write the product's log records of every level to standard error.

    Other libraries' loggers stay silent, since theirs can hold SQL parameters and URLs with credentials.
    """
    if verbose:
        for logger in map(logging.getLogger, LOGGER_NAMES):
            logger.setLevel(logging.DEBUG)
            logger.addHandler(_handler)


Verbose = Annotated[
    bool,
    typer.Option(
        "--verbose",
        help="Log each stage with its duration, and the traceback of an error, to standard error.",
        callback=configure_logging,
        is_eager=True,
        expose_value=False,
    ),
]
