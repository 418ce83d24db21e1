"""Time the product on an otherwise idle machine, and print Markdown tables."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.options import build_parser
from benchmarks.reporting import ResultTable, print_tables
from benchmarks.speed import index_recall, interfaces, scaling, stages


def measure_stages(work_directory: Path, data_directory: Path) -> Iterator[ResultTable]:
    rows = [{"log": name} | stages.time_stages(data_directory / "logs" / name) for name in ("peerj", "plos")]
    yield ResultTable("The real logs, by stage", "Real data. Seconds.", rows)


PARTS = {
    "stages": measure_stages,
    "peers": scaling.compare_with_peers,
    "index": index_recall.measure_index_recall,
    "interfaces": interfaces.measure_interfaces,
    "curve": scaling.measure_scaling,
}


def main() -> None:
    parser = build_parser("speed", __doc__, PARTS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the simulated logs here between runs")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        for part in options.only or PARTS:
            print_tables(PARTS[part](options.keep or Path(temporary_directory), options.data))


if __name__ == "__main__":
    main()
