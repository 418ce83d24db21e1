"""A second test bed: misconduct planted into the real PeerJ log, with real abstracts and rewrites.

It shares no code with the simulator and nothing is trained on it. Days of submission, report and
decision, editors, signed reviewers, sections, titles and reports are PeerJ's, except where a case
changes them. Authors, accounts, invitations, recommendations, rejections, times of day and events are
invented by the same rules for every paper. Ids are renumbered, as no real paper is accused of anything.
"""

from pathlib import Path
from random import Random

from . import export, look_alikes
from .community import Community
from .history import History, read_log
from .journal import Journal
from .misconduct import plant
from .texts import Library

_DAYS_TO_EXPORT = 45


def build(data: Path, folder: Path, *, seed: int, misconduct: float, submissions: int | None = None) -> None:
    """Write the input tables and truth.csv into `folder`.

    `data` is the folder of public data sets, and `misconduct` the share of papers to plant. `submissions`
    takes that many consecutive papers; by default, all that have first-round reports.
    """
    rng = Random(seed)
    log, reviews = read_log(data)
    count = len(log) if submissions is None else submissions
    if not 0 < count <= len(log):
        raise ValueError(f"The log has {len(log):,} papers with reports; ask for 1 to that many.")
    start = rng.randint(0, len(log) - count)
    community = Community(rng, count)
    papers = History(community).papers(log.iloc[start : start + count], reviews)
    journal = Journal(rng, community, Library(data, rng), papers, papers[-1].submitted + _DAYS_TO_EXPORT)
    plant(journal, round(misconduct * count))
    look_alikes.plant(journal)
    look_alikes.tag_everyday(journal)
    for paper in papers:
        if paper.abstract is None:
            journal.write(paper, journal.library.single(chinese=journal.in_chinese(paper)))
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in export.tables(journal).items():
        table.to_csv(folder / f"{name}.csv", index=False)
