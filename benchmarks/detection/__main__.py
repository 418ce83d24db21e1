"""Measure detection without labels, and print Markdown tables. Real submissions appear only in totals."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets import DatasetFactory
from benchmarks.options import build_parser
from benchmarks.reporting import print_tables

from . import missing_data, public_logs, ranking, rewrites, timeliness

DEFAULT_SEEDS = [1001, 1002, 1003]  # No model was trained on these.
PARTS = {
    "ranking": ranking.measure_ranking,
    "time": timeliness.measure_timeliness,
    "columns": missing_data.measure_missing_data,
    "rewrites": rewrites.measure_rewrites,
    "plos": public_logs.measure_plos,
    "peerj": public_logs.measure_peerj,
}


def main() -> None:
    parser = build_parser("detection", __doc__, PARTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=DEFAULT_SEEDS, metavar="N")
    options = parser.parse_args()
    with TemporaryDirectory() as work_directory:
        factory = DatasetFactory(options.data, Path(work_directory), options.seeds)
        for part in options.only or PARTS:
            print_tables(PARTS[part](factory))


if __name__ == "__main__":
    main()
