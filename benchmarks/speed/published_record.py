"""Measure the CPU time of loading JATS files, against parsing them with lxml alone.

Usage: python -m benchmarks.speed.published_record SAMPLE_DIRECTORY FILE_COUNT...
"""

import gzip
import re
import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from lxml import etree

from db.engine import open_database
from pseudosiamese import ingest

AUTHOR_TEAM_COUNT = 500


def write_variants(samples: list[str], directory: Path, file_count: int) -> None:
    """Write copies of ``samples`` with their own DOIs, titles, received dates and authors."""
    directory.mkdir()
    for index in range(file_count):
        front, separator, rest = samples[index % len(samples)].partition("</front>")
        team = index % AUTHOR_TEAM_COUNT
        received = f"<day>{index % 28 + 1}</day><month>{index % 12 + 1}</month><year>2010</year>"
        front = re.sub(r"(?s)<history>.*</history>", "", front)
        for pattern, replacement in (
            ('(pub-id-type="doi">[^<]+)', rf"\1.{index}"),
            ("</article-title>", f" {index}</article-title>"),
            ("</surname>", f"{team}</surname>"),
            (r"@(?=[\w.-]+</email>)", f"{team}@"),
            (r"0000-000\d-\d{4}", f"0000-0003-{team:04}"),
            ("<permissions", f'<history><date date-type="received">{received}</date></history><permissions'),
        ):
            front = re.sub(pattern, replacement, front)
        (directory / f"{index}.xml").write_text(front + separator + rest, encoding="utf-8")


def measure_load(samples: list[str], file_count: int) -> str:
    with TemporaryDirectory() as temporary_directory:
        directory, db = Path(temporary_directory, "articles"), Path(temporary_directory, "log.db")
        write_variants(samples, directory, file_count)
        open_database(db)
        parser = etree.XMLParser(resolve_entities=False, no_network=True)
        start_time = process_time()
        for file in directory.iterdir():
            etree.parse(file, parser)
        parse_seconds, start_time = process_time() - start_time, process_time()
        article_count = ingest(directory, db=db).counts["submissions"].added
        load_seconds = process_time() - start_time
    return (
        f"{article_count:,} articles: lxml {parse_seconds:.1f} s, ingest {load_seconds:.1f} s,"
        f" ratio {load_seconds / parse_seconds:.1f},"
        f" peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10:,} MiB"
    )


if __name__ == "__main__":
    sample_texts = [
        gzip.decompress(file.read_bytes()).decode() for file in sorted(Path(sys.argv[1]).glob("*.xml.gz"))
    ]
    for argument in sys.argv[2:]:
        print(measure_load(sample_texts, int(argument)), flush=True)
