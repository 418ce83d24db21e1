"""Measure detection on real logs, and print Markdown tables. Real submissions appear only in totals."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.options import add_data_option
from benchmarks.reporting import print_tables

from .parts import PARTS, Settings
from .schemes import SCHEMES
from .scoring import Scorer

DEFAULT_SEED = 1001  # Models are trained on seeds below 1000.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_logs", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; default: all")
    add_data_option(parser)
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, metavar="N", help="the planters' seed")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="use N consecutive submissions, except in plos and vendor"
    )
    parser.add_argument("--scheme", action="append", choices=SCHEMES, help="plant only this; may be repeated")
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="DIR",
        help="keep the scored databases here, and reuse their text vectors",
    )
    options = parser.parse_args()
    if unknown_parts := [part for part in options.parts if part not in PARTS]:
        parser.error(f"unknown PART {unknown_parts[0]!r}; choose from {', '.join(PARTS)}")
    if options.sample is not None and options.sample < 1:
        parser.error(f"--sample is {options.sample}; pass a positive number of submissions")
    with TemporaryDirectory() as temporary_directory:
        cache_directory = options.cache or Path(temporary_directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        scorer = Scorer(cache_directory)
        settings = Settings(options.data, scorer, options.seed, options.sample, options.scheme or SCHEMES)
        for part in options.parts or PARTS:
            print_tables(PARTS[part](settings))


if __name__ == "__main__":
    main()
