"""Compare the simulator's honest behaviour with the real PeerJ and PLOS logs, and measure its cost.

python -m benchmarks.simulator fit ../shared/data/logs
python -m benchmarks.simulator text
python -m benchmarks.simulator cost 1000000
"""

import resource
import time
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.feature_extraction.text import HashingVectorizer

from pseudosiamese.simulation.publisher import draw_publisher

QUANTILES = (0.01, 0.1, 0.5, 0.9)
SUBMISSIONS_PER_PUBLISHER = 2000  # In the comparison with the real logs.
QUERY_COUNT = 1000  # Abstracts that are compared with all the others.
HAN_PATTERN = "[\u4e00-\u9fff]"
TEXT_REUSE_PATTERN = "resub|as_new|transfer|companion|protocol|erratum"  # Look-alikes that repeat a text.

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


def summarize_log(submissions: pd.DataFrame, reviews: pd.DataFrame | None = None) -> pd.Series:
    """Return quantiles and means by name, for accepted submissions: the real logs have no others."""
    accepted = submissions[submissions["decision"] == "accept"]
    samples = {"days to acceptance": (accepted["decided_at"] - accepted["submitted_at"]).dt.days}
    means = {}
    if "published_at" in accepted:
        production_time = accepted["published_at"] - accepted["decided_at"]
        samples["days from acceptance to publication"] = production_time.dt.days
    if reviews is not None:
        completed = reviews.dropna(subset="completed_at").merge(accepted, on="submission_id")
        first, later = completed[completed["round"] == 1], completed[completed["round"] > 1]
        second = later[later["round"] == 2]
        samples["days to a first-round report"] = (first["completed_at"] - first["submitted_at"]).dt.days
        samples["words in a first-round report"] = first["text"].str.count(r"\S+")
        samples["words in a later report"] = later["text"].str.count(r"\S+")
        samples["papers an editor"] = accepted["editor_id"].value_counts()
        means["first-round reports a paper"] = first.groupby("submission_id").size().mean()
        means["second-round reports a paper"] = second.groupby("submission_id").size().mean()
        means["rounds a paper"] = completed.groupby("submission_id")["round"].max().mean()
        means["share of reviewers with one paper"] = (first["reviewer_id"].value_counts() == 1).mean()
    quantiles = {
        f"{name}, {quantile:.0%}": values.quantile(quantile)
        for name, values in samples.items()
        for quantile in QUANTILES
    }
    return pd.Series(quantiles | means)


def summarize_simulated_log(submission_count: int, seed: int) -> pd.Series:
    """Return `summarize_log` of an honest publisher's reviewed submissions, counting only English words."""
    tables = draw_publisher(submission_count, seed, misconduct=0, complete=True).tables
    submissions, reviews = tables["submissions"], tables["reviews"]
    reviewed = submissions[submissions["submission_id"].isin(reviews["submission_id"])]
    english_texts = reviews["text"].mask(reviews["text"].str.contains(HAN_PATTERN))
    return summarize_log(reviewed, reviews.assign(text=english_texts))


@app.command("fit")
def compare_with_real_logs(logs: Path, publishers: int = 30) -> None:
    """Print the real logs' statistics beside the minimum, median and maximum of simulated publishers."""
    date_columns = ["submitted_at", "decided_at"]
    peerj = pd.read_csv(logs / "peerj/submissions.csv.gz", parse_dates=date_columns)
    peerj_reviews = pd.read_csv(logs / "peerj/reviews.csv.gz", parse_dates=["completed_at"])
    plos = pd.read_csv(logs / "plos/submissions.csv.gz", parse_dates=[*date_columns, "published_at"])
    summaries = [summarize_simulated_log(SUBMISSIONS_PER_PUBLISHER, seed) for seed in range(publishers)]
    table = pd.DataFrame(summaries).quantile([0, 0.5, 1]).T.set_axis(["lowest", "median", "highest"], axis=1)
    table = table.assign(PeerJ=summarize_log(peerj, peerj_reviews), PLOS=summarize_log(plos))
    print(table.round(2).to_string(na_rep=""))


@app.command("text")
def measure_text_overlap(submissions: int = 20_000, seed: int = 0) -> None:
    """Print the word 5-gram overlap of 1,000 English abstracts with all others, excluding honest reuse."""
    publisher = draw_publisher(submissions, seed, misconduct=0, complete=True)
    is_reused = publisher.truth["look_alike"].str.contains(TEXT_REUSE_PATTERN)
    abstracts = publisher.tables["submissions"]["abstract"][~is_reused]
    abstracts = abstracts[~abstracts.str.contains(HAN_PATTERN)]
    vectorizer = HashingVectorizer(
        token_pattern=r"\w+", ngram_range=(5, 5), n_features=2**30, binary=True, norm=None
    )
    ngrams = vectorizer.transform(abstracts)
    # Drop the empty columns, or the transpose would allocate 2**30 row pointers.
    ngrams = type(ngrams)((ngrams.data, np.unique(ngrams.indices, return_inverse=True)[1], ngrams.indptr))
    shared_counts = (ngrams[:QUERY_COUNT] @ ngrams.T).tocoo()
    is_off_diagonal = shared_counts.row != shared_counts.col
    overlap = shared_counts.data[is_off_diagonal] / np.diff(ngrams.indptr)[shared_counts.row[is_off_diagonal]]
    print(f"Abstracts: {len(abstracts):,}")
    print(f"Pairs that share a run of five words: {is_off_diagonal.sum() / QUERY_COUNT / len(abstracts):.2%}")
    print(f"Largest share of one abstract's runs found in another: {overlap.max():.1%}")


@app.command("cost")
def measure_cost(submissions: int, seed: int = 0) -> None:
    """Print the CPU time and peak memory of simulating one publisher with every table and column."""
    start = time.process_time()
    tables = draw_publisher(submissions, seed, misconduct=0.07, complete=True).tables
    print({name: len(table) for name, table in tables.items()})
    peak_gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.process_time() - start:.1f} s of processor time, {peak_gib:.1f} GiB at the peak")


if __name__ == "__main__":
    app()
