"""Reproduce the measurements in docs/text.md on the public data sets.

python -m benchmarks.forensics [PART ...] [--data ../shared/data]
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import pseudosiamese
from benchmarks.calibrate_comparison import read_genre_submissions
from db.engine import open_database
from db.ids import strip_system_prefix
from db.repositories.records import read_journals
from db.repositories.reports import read_ids_with_reports
from pseudosiamese import text
from pseudosiamese.forensics.comparison import Abstention
from pseudosiamese.forensics.search import find_similar_texts
from pseudosiamese.review.cases.style_background import JournalSample
from pseudosiamese.review.cases.style_search import MAX_SEARCHED_REPORTS
from pseudosiamese.review.cases.writing_style import compare_styles
from pseudosiamese.review.permissions import RequestContext, open_read_context
from pseudosiamese.review.service import ReviewService

HELD_OUT_DOCUMENTS = 800
STYLE_PAGE_SUBMISSIONS = 200
UNSEEN_GENRE_PAIRS = 300
GENERATOR_FOLDS = 3
SEARCH_QUERIES = 400
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def print_tables(title: str, *tables: pd.DataFrame) -> None:
    print(f"\n{title}", flush=True)
    for table in tables:
        if not table.empty:
            print(table.to_string(index=False, float_format="{:.3f}".format), flush=True)


def load_pan24(data_directory: Path, level: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    documents = pd.read_json(data_directory / f"text/changes/pan24-{level}.jsonl.gz", lines=True)
    return documents[:-HELD_OUT_DOCUMENTS], documents[-HELD_OUT_DOCUMENTS:]


def benchmark_changes(data_directory: Path) -> None:
    train, test = load_pan24(data_directory, "hard")
    evaluation = text.evaluate("changes", train, test=test)
    print_tables("PAN 2024 hard, last 800 documents", evaluation.scores, evaluation.confusion.reset_index())


def benchmark_easier_changes(data_directory: Path) -> None:
    for level in ("medium", "easy"):
        train, test = load_pan24(data_directory, level)
        evaluation = text.evaluate("changes", train, test=test, methods=["combined"])
        print_tables(f"PAN 2024 {level}, last 800 documents", evaluation.scores)


def benchmark_layer_pooling(data_directory: Path) -> None:
    train, test = load_pan24(data_directory, "hard")
    methods = ["transformer", "last-layer"]
    evaluation = text.evaluate(
        "changes", train, test=test, methods=methods, encoder=SMALL_ENCODER, frozen=True
    )
    print_tables(
        "PAN 2024 hard, frozen MiniLM: every layer (transformer) against the last", evaluation.scores
    )


def benchmark_verification(data_directory: Path) -> None:
    for name in ("pan14-en-essays", "pan14-sp-articles", "peerj"):
        train, test = (data_directory / f"text/verify/{name}-{part}.csv.gz" for part in ("train", "test"))
        evaluation = text.evaluate("verify", train, test=test)
        # Every pair gets a prediction, so c@1 equals accuracy.
        print_tables(
            name,
            evaluation.scores.assign(auc_times_c_at_1=evaluation.scores.eval("auc * accuracy")),
            evaluation.by_kind,
        )


def benchmark_comparison(data_directory: Path) -> None:
    pairs = pd.read_csv(data_directory / "text/verify/peerj-test.csv.gz")
    ratios = [
        text.compare(a, b).likelihood_ratio for a, b in zip(pairs["text_a"], pairs["text_b"], strict=True)
    ]
    rated = pairs.assign(ratio=pd.Series(ratios, dtype=float)).dropna(subset="ratio")
    log_losses = np.log2(1 + rated["ratio"] ** (1 - 2 * rated["same"]))
    kinds = rated.assign(over_10=rated["ratio"] >= 10, under_tenth=rated["ratio"] <= 0.1).groupby("kind")
    auc, cllr = roc_auc_score(rated["same"], rated["ratio"]), log_losses.groupby(rated["same"]).mean().mean()
    print_tables(
        f"compare() on PeerJ pairs: {len(rated)} of {len(pairs)} answered, AUC {auc:.3f}, Cllr {cllr:.3f}",
        kinds.agg({"ratio": "median", "over_10": "mean", "under_tenth": "mean"}).reset_index(),
    )


@contextmanager
def open_log(directory: Path) -> Iterator[RequestContext]:
    """Yield the operator's context on a temporary database that holds the log in `directory`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        database = Path(temporary_directory, "log.db")
        pseudosiamese.ingest(directory, db=database)
        with open_read_context(ReviewService(open_database(database))) as context:
            yield context


def print_ratio_shares(title: str, rows: list[tuple[str, bool, float | None]]) -> None:
    """Print, per kind of pair, the shares with high ratios. `rows` holds kind, is_comparable and ratio."""
    table = pd.DataFrame(rows, columns=["kind", "is_comparable", "ratio"]).astype({"ratio": float})
    table = table[table["is_comparable"]].assign(over_2=table["ratio"] >= 2, over_10=table["ratio"] >= 10)
    shares = table.groupby("kind").agg({"is_comparable": "size", "over_2": "mean", "over_10": "mean"})
    print_tables(title, shares.rename(columns={"is_comparable": "pairs"}).reset_index())


def is_comparable(abstention: Abstention | None) -> bool:
    return abstention not in (Abstention.TOO_SHORT, Abstention.NOT_ENGLISH)


def benchmark_style_page(data_directory: Path) -> None:
    """Measure the case page's ratios on honest eLife submissions that the shipped model has not seen."""
    training_ids = set(read_genre_submissions(data_directory)["submission_id"])
    rows = []
    with open_log(data_directory / "logs/elife") as context:
        journal = next(iter(read_journals(context.connection)), None)
        submission_ids = pd.Series(sorted(read_ids_with_reports(context.connection, journal)))
        submission_ids = submission_ids[~submission_ids.map(strip_system_prefix).isin(training_ids)]
        for submission_id in submission_ids.sample(STYLE_PAGE_SUBMISSIONS, random_state=0):
            for result in compare_styles(context, submission_id):
                kind = "report and abstract" if result.with_abstract else "two reports"
                ratio = text.compare(result.left.text, result.right.text).likelihood_ratio
                rows.append((kind, is_comparable(result.abstention), result.likelihood_ratio))
                rows.append((f"{kind}, no background", ratio is not None, ratio))
    print_ratio_shares(f"The style page of {STYLE_PAGE_SUBMISSIONS} eLife submissions", rows)


def benchmark_style_sensitivity(data_directory: Path) -> None:
    """Compare PeerJ's test pairs against the background that the case page draws from PeerJ's log."""
    with open_log(data_directory / "logs/peerj") as context:
        journal = max(
            read_journals(context.connection),
            key=lambda name: len(read_ids_with_reports(context.connection, name)),
        )
        background = JournalSample(context.connection, journal).get_report_background(excluded_id="")
    rows = []
    for pair in pd.read_csv(data_directory / "text/verify/peerj-test.csv.gz").itertuples():
        result = text.compare(pair.text_a, pair.text_b, background)
        rows.append((pair.kind, is_comparable(result.abstention), result.likelihood_ratio))
    print_ratio_shares("PeerJ test pairs against the background of PeerJ's log", rows)


def benchmark_style_search(data_directory: Path) -> None:
    """Search PeerJ's signed reports with the signatures hidden, and check the matches against them."""
    reviews = pd.read_csv(data_directory / "logs/peerj/reviews.csv.gz").dropna(subset=["reviewer_id", "text"])
    reviews = reviews[reviews["round"] == 1].sample(SEARCH_QUERIES + MAX_SEARCHED_REPORTS, random_state=0)
    reviewers, submissions = reviews["reviewer_id"].to_numpy(), reviews["submission_id"].to_numpy()
    result = find_similar_texts(list(reviews["text"]), SEARCH_QUERIES, submissions[:, None] == submissions)
    correct = [m for m in result.matches if reviewers[m.query_index] == reviewers[m.candidate_index]]
    findable_count = np.isin(reviewers[:SEARCH_QUERIES], reviewers[SEARCH_QUERIES:]).sum()
    print_tables(
        f"{SEARCH_QUERIES} reports against {result.searched_count}: {len(result.matches)} matches, "
        f"{len(correct)} with the same signature; {findable_count} reports had one to find"
    )


def benchmark_unseen_genres(data_directory: Path) -> None:
    """Compare, with no background, texts by different writers from venues that the model has not seen."""
    reviews = pd.read_csv(data_directory / "text/classify/reviews-train.csv.gz").query("label == 'human'")
    reports = reviews.drop_duplicates("text").groupby("group")["text"].agg(list)
    reports = reports[reports.map(len) > 1].sample(UNSEEN_GENRE_PAIRS, random_state=0)
    abstracts = pd.read_csv(data_directory / "abstracts/en.csv.gz")["abstract"]
    abstracts = abstracts.sample(2 * UNSEEN_GENRE_PAIRS, random_state=0).to_numpy().reshape(-1, 2)
    rows = []
    for kind, pairs in {"PeerRead reports on one paper": reports, "two abstracts": abstracts}.items():
        ratios = (text.compare(*texts[:2]).likelihood_ratio for texts in pairs)
        rows += [(kind, ratio is not None, ratio) for ratio in ratios]
    print_ratio_shares("Machine-learning conferences, no background", rows)


def benchmark_reuters(data_directory: Path) -> None:
    articles = pd.read_csv(data_directory / "text/attribute/reuters-c50.csv.gz")
    evaluation = text.evaluate("attribute", articles, methods=["style", "svm"])
    print_tables("Reuters C50, 5 folds", evaluation.scores, evaluation.shortcuts)


def benchmark_reuters_temporal_split(data_directory: Path) -> None:
    """Split by story number, which rises with time, so that follow-up stories stay on one side."""
    articles = pd.read_csv(data_directory / "text/attribute/reuters-c50.csv.gz")
    number = articles["group"].str.extract(r"(\d+)")[0].astype(int)
    is_test = number.groupby(articles["label"]).rank() > 35
    evaluation = text.evaluate(
        "attribute", articles[~is_test], test=articles[is_test], methods=["style", "svm"]
    )
    print_tables("Reuters C50, each author's 15 latest stories from the 35 before", evaluation.scores)


def benchmark_abstention(data_directory: Path) -> None:
    articles = pd.read_csv(data_directory / "text/attribute/reuters-c50.csv.gz")
    is_candidate = articles["label"].isin(articles["label"].unique()[::5])
    is_train = is_candidate & (np.random.default_rng(0).random(len(articles)) < 0.7)
    with tempfile.TemporaryDirectory() as model:
        text.train("attribute", articles[is_train], model)
        abstained = text.predict(articles[~is_train], model, abstain=True)["prediction"] == "none of these"
    shares = abstained.groupby(is_candidate[~is_train].to_numpy()).mean()
    print_tables(
        f"'None of these', 10 candidates: {shares[False]:.1%} of others' texts, {shares[True]:.1%} of theirs"
    )


def benchmark_federalist(data_directory: Path) -> None:
    papers = pd.read_csv(data_directory / "text/attribute/federalist.csv.gz")
    with tempfile.TemporaryDirectory() as model:
        text.train("attribute", papers[~papers["label"].isin(["joint", "disputed"])], model)
        predictions = text.predict(papers[papers["label"] == "disputed"], model)
    print_tables(
        "The disputed Federalist papers",
        predictions.groupby("prediction")["probability"].agg(["size", "min"]).reset_index(),
    )


def benchmark_shortcuts(data_directory: Path) -> None:
    poems = text.evaluate("attribute", data_directory / "text/attribute/machado-becquer.csv.gz")
    print_tables("Machado and Bécquer, 5 folds", poems.scores, poems.shortcuts, poems.giveaways)
    news = text.evaluate(
        "classify", data_directory / "text/classify/isot-news.csv.gz", methods=["style"], folds=3
    )
    print_tables("ISOT, 3 folds", news.shortcuts, news.giveaways)


def benchmark_chinese(data_directory: Path) -> None:
    for task, name in (("attribute", "chinese-authors"), ("classify", "chinese-papers")):
        texts = pd.read_csv(data_directory / f"text/{task}/{name}.csv.gz")
        # Neighbouring rows share a story or a paper, so the test is the end of each label's rows.
        is_test = texts.groupby("label").cumcount() >= 0.8 * texts.groupby("label")["text"].transform("size")
        if "group" in texts:
            is_test = texts["group"].isin(texts["group"].unique()[-100:])
        print_tables(
            name, text.evaluate(task, texts[~is_test], test=texts[is_test], methods=["style", "svm"]).scores
        )


def benchmark_generated_reviews(data_directory: Path) -> None:
    train, test = (data_directory / f"text/classify/reviews-{part}.csv.gz" for part in ("train", "dev"))
    evaluation = text.evaluate("classify", train, test=test, methods=["style"])
    print_tables("Generated reviews, dev file", evaluation.scores, evaluation.shortcuts, evaluation.deletion)
    with tempfile.TemporaryDirectory() as model:
        text.train("classify", train, model)
        for human_file in ("logs/peerj/reviews.csv.gz", "text/classify/reviews-polished.csv.gz"):
            flagged = text.predict(data_directory / human_file, model)["prediction"].dropna() == "machine"
            print(
                f"{human_file}: {flagged.sum()} of {len(flagged):,} flagged ({flagged.mean():.2%})",
                flush=True,
            )


def benchmark_unseen_generators(data_directory: Path) -> None:
    """Hold out a third of the generators at a time, and test on papers that are not in the training data.

    The file does not name generators. It lists each paper once per generator, so row order stands for them.
    """
    texts = pd.read_csv(data_directory / "text/classify/chinese-papers.csv.gz")
    is_machine = texts["label"] == "machine"
    generator_fold = texts.groupby(["group", "label"]).cumcount() % GENERATOR_FOLDS
    is_test = texts["group"].isin(texts["group"].drop_duplicates().sample(frac=0.3, random_state=0))
    tables = []
    for fold in range(GENERATOR_FOLDS):
        is_unseen = is_machine & (generator_fold == fold)
        kinds = np.select([is_unseen, is_machine], ["unseen generator", "seen generator"], "human")
        with tempfile.TemporaryDirectory() as model:
            text.train("classify", texts[~is_test & ~is_unseen], model)
            predictions = text.predict(texts[is_test], model).set_axis(texts.index[is_test])
        tables.append(predictions.assign(kind=kinds[is_test], label=texts["label"]))
    table = pd.concat(tables).astype({"unlike_training": bool}).eval("wrong = prediction != label")
    table["wrong_and_unmarked"] = table["wrong"] & ~table["unlike_training"]
    shares = table.groupby("kind")[["wrong", "unlike_training", "wrong_and_unmarked"]].mean()
    print_tables("Chinese abstracts, generators held out", shares.reset_index())


def benchmark_unlike_training(data_directory: Path) -> None:
    """Measure how often a classifier of machine-learning reviews marks texts of each source as outliers."""
    train = pd.read_csv(data_directory / "text/classify/reviews-train.csv.gz")
    train = train[train["group"].isin(train["group"].drop_duplicates().sample(frac=0.3, random_state=0))]
    with tempfile.TemporaryDirectory() as model:
        text.train("classify", train, model)
        for name in ("text/classify/reviews-dev", "logs/peerj/reviews", "text/classify/isot-news"):
            texts = pd.read_csv(data_directory / f"{name}.csv.gz").sample(300, random_state=0)
            print(f"{name}: {text.predict(texts, model)['unlike_training'].mean():.1%} unlike", flush=True)
        refusal = pd.DataFrame({"text": ["Certainly! As an AI language model, I cannot review this paper."]})
        print_tables("An assistant's refusal", text.predict(refusal, model))


def benchmark_activation_maps(data_directory: Path) -> None:
    train, test = (
        pd.read_csv(data_directory / f"text/classify/reviews-{part}.csv.gz") for part in ("train", "dev")
    )
    train = train[train["group"].isin(train["group"].drop_duplicates().sample(150, random_state=0))]
    evaluation = text.evaluate(
        "classify", train, test=test, methods=["transformer"], encoder=SMALL_ENCODER, frozen=True
    )
    print_tables(
        "Generated reviews, dev file: frozen MiniLM from 150 papers' reviews",
        evaluation.scores,
        evaluation.deletion,
    )


PARTS: dict[str, Callable[[Path], None]] = {
    "changes": benchmark_changes,
    "easier-changes": benchmark_easier_changes,
    "layers": benchmark_layer_pooling,
    "verify": benchmark_verification,
    "comparison": benchmark_comparison,
    "style-page": benchmark_style_page,
    "style-sensitivity": benchmark_style_sensitivity,
    "style-search": benchmark_style_search,
    "unseen-genres": benchmark_unseen_genres,
    "reuters": benchmark_reuters,
    "reuters-later": benchmark_reuters_temporal_split,
    "strangers": benchmark_abstention,
    "federalist": benchmark_federalist,
    "shortcuts": benchmark_shortcuts,
    "chinese": benchmark_chinese,
    "generated": benchmark_generated_reviews,
    "unseen-generators": benchmark_unseen_generators,
    "unlike-training": benchmark_unlike_training,
    "activation-maps": benchmark_activation_maps,
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Default: all of {', '.join(PARTS)}.")] = None,
    data: Path = Path("../shared/data"),
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"No part {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    for part in parts or PARTS:
        start_time = time.process_time()
        PARTS[part](data)
        print(f"[{part}: {time.process_time() - start_time:.0f} CPU seconds]", flush=True)


if __name__ == "__main__":
    typer.run(main)
