"""Issues and editors that bring in submissions outside the journal's subject."""

import numpy as np
import pandas as pd

from etl.calibration.surprisal import apply_soft_cap
from etl.relations.journal_scope import find_foreign_submissions, get_batches
from etl.signals.definition import Kind, Statistic
from etl.signals.evidence import RowSet, attach_evidence
from etl.signals.findings import attach_related_by_key
from etl.signals.registry import register_signal
from etl.signals.required_columns import TEXT_COLUMNS
from etl.snapshot.snapshot import Snapshot

SURPRISAL_PER_MEMBER = 1.5
SCOPE_CAP = 13
ANNOUNCED_CAP = 5  # Where the name gives the subject, the journal chose it.
# This many foreign batches of a journal may all be misconduct. Further ones show that it is broad.
MAX_DISHONEST_BATCHES = 4
BATCH_PSEUDOCOUNT = 20  # Ordinary batches added to a journal's.


@register_signal(
    name="out_of_scope",
    statistic=Statistic.EDITOR,
    kind=Kind.EDITOR,
    required_columns=[TEXT_COLUMNS, "submissions.section|submissions.editor_id"],
    reads_text=True,
    title=("A batch of papers outside the journal's subject", "成批出现的超出本刊范围的稿件"),
    sentence=(
        "Editor {person} had {batch_size:.0f} regular research submissions in twelve months, of which "
        "{member_count:.0f}, this one included, share a subject that hardly occurs in the rest of the "
        "journal.",
        "编辑 {person} 在十二个月内处理了 {batch_size:.0f} 篇常规研究稿件，"
        "其中 {member_count:.0f} 篇（含本稿）"
        "的主题在本刊其他稿件中几乎没有出现过。",
    ),
    variants={
        "is_issue": (
            "Of the {batch_size:.0f} research submissions in its section or issue, {member_count:.0f}, this "
            "one included, have a vocabulary unlike that of the journal's regular submissions.",
            "本稿所在栏目或专刊的 {batch_size:.0f} 篇研究稿件中，有 {member_count:.0f} 篇（含本稿）"
            "的用词与本刊常规稿件明显不同。",
        )
    },
    innocent=(
        "The journal may be opening a new subject, or have planned an interdisciplinary issue.",
        "期刊可能正在开辟新方向，或策划了跨学科专刊。",
    ),
)
def detect_out_of_scope_batches(snapshot: Snapshot) -> pd.DataFrame:
    """Score the foreign members of a batch by their number, unless such batches are usual in the journal."""
    rows, batches = find_foreign_submissions(snapshot), get_batches(snapshot)
    keys = ["journal", "is_issue"]
    batch_counts = rows.join(batches.groupby(keys)["batch"].nunique().rename("count"), on=keys)["count"]
    honest_counts = (rows.groupby(keys)["batch"].transform("nunique") - MAX_DISHONEST_BATCHES).clip(lower=0)
    honest_rates = honest_counts / (batch_counts + BATCH_PSEUDOCOUNT) + np.exp(-SCOPE_CAP)
    caps = np.minimum(-np.log(honest_rates), np.where(rows["is_announced"], ANNOUNCED_CAP, SCOPE_CAP))
    member_counts = rows.groupby("batch")["submission"].transform("size")
    rows = rows.assign(
        person=rows["editor"],
        member_count=member_counts,
        batch_size=rows["batch"].map(batches["batch"].value_counts()),
        surprise=apply_soft_cap(SURPRISAL_PER_MEMBER * member_counts, caps) * rows["certainty"],
    )
    return attach_evidence(
        attach_related_by_key(rows, rows, "batch"),
        batch_size=RowSet(batches, ["batch"]),
        member_count=RowSet(rows, ["batch"]),
    )
