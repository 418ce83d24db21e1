import numpy as np
import pandas as pd
import pytest

from pseudosiamese import InputError, text

pytestmark = pytest.mark.slow


def test_evaluate_keeps_each_group_in_one_fold(factory):
    """The labels are arbitrary, so only a leak between near copies can beat chance."""
    rng = np.random.default_rng(0)
    sources = [" ".join(f"w{word}" for word in rng.integers(0, 3000, 30)) for _ in range(40)]
    copies = pd.DataFrame(
        {"text": f"{source} {factory.make_text('Ada', 3)}", "label": "ab"[group % 2], "group": group}
        for group, source in enumerate(sources)
        for _ in range(4)
    )
    grouped, leaky = (
        text.evaluate("classify", table, methods=["svm"]) for table in (copies, copies.drop(columns="group"))
    )
    assert grouped.scores["accuracy"][0] < 0.7
    assert leaky.scores["accuracy"][0] > 0.95


def test_evaluate_detects_dateline_shortcut(factory):
    news = pd.DataFrame(
        {"text": dateline + factory.make_text("Ada"), "label": label}
        for _ in range(30)
        for label, dateline in {"wire": "PARIS (Agency) - ", "blog": ""}.items()
    )
    evaluation = text.evaluate("classify", news, methods=["style"], folds=2)
    assert evaluation.scores["accuracy"][0] > 0.95
    assert evaluation.accuracy_from_shortcuts > 0.3
    assert "(Agency" in " ".join(evaluation.giveaways["mark"])


def test_evaluate_highlights_marker_words_and_finds_no_shortcuts(factory):
    evaluation = text.evaluate("attribute", factory.make_labelled(), methods=["style", "delta"], folds=3)
    assert evaluation.scores["method"].tolist() == ["style", "delta", "chance"]
    assert evaluation.scores["accuracy"].tolist() == pytest.approx([1, 1, 1 / 3])
    assert evaluation.accuracy_from_shortcuts == 0
    assert evaluation.giveaways.empty
    assert "whilst" in evaluation.terms.query("label == 'Ada'")["term"].head(5).tolist()
    _, at_random, highlighted = evaluation.deletion["mean_probability"]
    assert highlighted < at_random


def test_evaluate_report_lists_errors_and_escapes_text(factory, tmp_path):
    train_table = factory.make_labelled().replace({"label": {"Cai": "<b>$Cai^$"}})
    train_table.loc[0, "text"] = "=1+1 <script>alert(1)</script> " + factory.make_text("Ben")
    evaluation = text.evaluate("attribute", train_table, tmp_path, methods=["style", "tfidf"], folds=2)
    assert evaluation.errors[["id", "truth", "prediction"]].to_numpy().tolist() == [["1", "Ada", "Ben"]]
    assert evaluation.confusion.loc["Ada", "Ben"] == 1
    assert evaluation.by_length["cases"].sum() == len(train_table)
    page = (tmp_path / "evaluation.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
    assert page.count("data:image/svg") == 2 and "<mark>" in page
    assert pd.read_csv(tmp_path / "errors.csv")["text"][0].startswith("'=1+1")


def test_evaluate_reports_pair_metrics_by_kind(factory, tmp_path):
    test = factory.make_pairs(30)
    test["kind"] = np.where(test["same"], "one hand", "two hands")
    evaluation = text.evaluate("verify", factory.make_pairs(), tmp_path, test=test)
    assert evaluation.by_kind["auc"].tolist() == [1, 1]
    assert evaluation.scores["brier"][0] < 0.05 < evaluation.scores["brier"][1]
    assert "By kind" in (tmp_path / "evaluation.html").read_text()


def test_evaluate_rejects_single_group(factory):
    with pytest.raises(InputError, match="all rows share one group"):
        text.evaluate("attribute", factory.make_labelled().assign(group="x"), methods=["style"])


def test_evaluate_detects_edition_shortcuts_in_poems(shared_data):
    evaluation = text.evaluate(
        "attribute", shared_data / "text/attribute/machado-becquer.csv.gz", methods=["style"]
    )
    assert evaluation.accuracy_from_shortcuts > 0.02
    assert {"á", "a capital at the start of every line"} <= set(evaluation.giveaways["mark"])
