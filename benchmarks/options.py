"""The command-line options that the benchmarks share."""

import argparse
from collections.abc import Collection
from pathlib import Path


def build_parser(module: str, description: str | None, parts: Collection[str]) -> argparse.ArgumentParser:
    """Return a parser with `--only`, which selects among `parts`, and `--data`."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{module}", description=description)
    parser.add_argument("--only", action="append", choices=parts, help="run this part; may be repeated")
    add_data_option(parser)
    return parser


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=_parse_data_directory, default="../shared/data", metavar="DIR")


def _parse_data_directory(value: str) -> Path:
    if not Path(value, "logs", "peerj").is_dir():
        raise argparse.ArgumentTypeError(
            f"{value!r} has no logs/peerj. Pass the public data sets' directory."
        )
    return Path(value)
