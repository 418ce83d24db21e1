import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pseudosiamese import InputError, text

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "method", ["style", "svm", "counts", "tfidf", "characters", "function-words", "delta"]
)
def test_attribute_predicts_author_with_each_method(factory, tmp_path, method):
    text.train("attribute", factory.make_labelled(), tmp_path, method=method)
    test_table = factory.make_labelled(4)
    predictions = text.predict(test_table[["text"]], tmp_path)
    assert predictions["prediction"].tolist() == test_table["label"].tolist()
    assert predictions["probability"].between(1 / 3, 1).all()
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_attribute_trains_on_one_long_text_per_author(factory, tmp_path):
    train_table = pd.DataFrame(
        {"text": [factory.make_text("Ada", 400), factory.make_text("Ben", 400)], "label": ["Ada", "Ben"]}
    )
    text.train("attribute", train_table, tmp_path)
    test_table = pd.DataFrame({"text": [factory.make_text("Ben"), factory.make_text("Ada")]})
    assert text.predict(test_table, tmp_path)["prediction"].tolist() == ["Ben", "Ada"]


def test_explain_segments_chinese_into_words(tmp_path):
    rng = np.random.default_rng(0)
    marker_words = {"甲": ["然而", "似乎", "罢了"], "乙": ["但是", "好像", "而已"]}
    common = ["研究", "方法", "结果", "我们", "，", "。"]
    texts = pd.DataFrame(
        {"text": "".join(rng.choice(common + words, 40)), "label": author}
        for _ in range(10)
        for author, words in marker_words.items()
    )
    text.train("attribute", texts[:16], tmp_path)
    for explanation, author in zip(text.explain(texts[16:], tmp_path), texts["label"][16:], strict=True):
        assert explanation.prediction == author
        assert set(explanation.highlighted) <= set(marker_words[author])


def test_predict_abstains_only_when_requested(factory, tmp_path):
    train_table = factory.make_labelled(20)
    text.train("attribute", train_table[train_table["label"] != "Cai"], tmp_path)
    test_table = factory.make_labelled(10)
    test_table.loc[len(test_table)] = ["Nunca escribió nada parecido en su vida.", "Cai"]
    assert set(text.predict(test_table, tmp_path)["prediction"]) == {"Ada", "Ben"}
    abstained = text.predict(test_table, tmp_path, abstain=True)["prediction"] == "none of these"
    assert abstained[test_table["label"] == "Cai"].all()
    assert abstained[test_table["label"] != "Cai"].mean() <= 0.3


def test_verify_returns_symmetric_same_author_probability(factory, tmp_path):
    text.train("verify", factory.make_pairs(), tmp_path)
    test_table = factory.make_pairs(20)
    predictions = text.predict(test_table.drop(columns="same"), tmp_path)
    assert predictions["prediction"].tolist() == test_table["same"].tolist()
    assert ((predictions["probability"] > 0.5) == test_table["same"]).all()
    swapped = text.predict(test_table.rename(columns={"text_a": "text_b", "text_b": "text_a"}), tmp_path)
    assert swapped["probability"].tolist() == pytest.approx(predictions["probability"].tolist())


def test_changes_predicts_each_boundary_in_order(factory, tmp_path):
    text.train("changes", factory.make_documents(), tmp_path, method="style")
    test_table = factory.make_documents(5)
    edge_cases = pd.DataFrame(
        {"id": ["lone", "gap"], "paragraphs": [["One paragraph."], ["", "After a blank."]]}
    )
    predictions = text.predict(pd.concat([test_table, edge_cases])[["id", "paragraphs"]], tmp_path)
    assert predictions["id"].tolist() == [*test_table["id"].repeat(3), "gap"]
    assert predictions["after_paragraph"].tolist() == [1, 2, 3] * 5 + [1]
    assert (predictions["prediction"][:15] == test_table["changes"].sum()).mean() > 0.85
    assert predictions["probability"].between(0, 1).all()
    assert text.predict(edge_cases[:1], tmp_path).empty


def test_predict_returns_null_rows_for_blank_texts(factory, attribution_model):
    predictions = text.predict(
        pd.DataFrame({"text": [None, factory.make_text("Ben"), " "]}), attribution_model
    )
    assert predictions["prediction"].fillna("").tolist() == ["", "Ben", ""]
    assert (
        text.predict(pd.DataFrame({"text": [""]}), attribution_model, abstain=True)["prediction"].isna().all()
    )


def test_predict_writes_integer_labels_as_integers(factory, tmp_path):
    train_table = factory.make_labelled().replace({"label": {"Ada": -1, "Ben": 0, "Cai": 1}})
    text.train("classify", train_table, tmp_path)
    text.predict(train_table, tmp_path, tmp_path / "out.csv")
    output = pd.read_csv(tmp_path / "out.csv")
    assert output["prediction"].tolist() == train_table["label"].tolist()
    assert output.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * len(train_table))


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_explain_is_independent_of_batch(attribution_model, texts):
    batch = text.explain(pd.DataFrame({"text": texts}), attribution_model)
    [single] = text.explain(pd.DataFrame({"text": texts[:1]}), attribution_model)
    assert single.probability == pytest.approx(batch[0].probability, abs=1e-5)
    assert ["".join(segment for segment, _ in item.segments) for item in batch] == [
        item.text for item in batch
    ]


def test_predict_rejects_damaged_or_missing_model(factory, tmp_path):
    train_table = factory.make_labelled(4)
    with pytest.raises(InputError, match="holds no text model"):
        text.predict(train_table, tmp_path)
    text.train("attribute", train_table, tmp_path)
    manifest = json.loads((tmp_path / "text-model.json").read_text())
    manifest["model"]["part"] = "Popen"
    (tmp_path / "text-model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="damaged"):
        text.predict(train_table, tmp_path)


def test_failed_training_preserves_existing_model(factory, tmp_path):
    train_table = factory.make_labelled(4)
    text.train("attribute", train_table, tmp_path)
    with pytest.raises(InputError, match="every label is 'Ada'"):
        text.train("attribute", train_table.assign(label="Ada"), tmp_path)
    assert text.predict(train_table, tmp_path)["prediction"].tolist() == train_table["label"].tolist()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("identify", {}, "no task 'identify'"),
        ("verify", {"method": "delta"}, "no method 'delta'"),
        ("classify", {"frozen": True}, "--method transformer"),
        ("classify", {"encoder": "bert"}, "uses no encoder"),
    ],
)
def test_train_rejects_invalid_or_unused_options(factory, tmp_path, task, options, message):
    with pytest.raises(InputError, match=message):
        text.train(task, factory.make_labelled(2), tmp_path, **options)


def test_attribute_assigns_disputed_federalist_papers_to_madison(shared_data, tmp_path):
    papers = pd.read_csv(shared_data / "text/attribute/federalist.csv.gz")
    text.train("attribute", papers[~papers["label"].isin(["joint", "disputed"])], tmp_path)
    assert (
        text.predict(papers[papers["label"] == "disputed"], tmp_path)["prediction"].tolist()
        == ["Madison"] * 12
    )


def test_cli_trains_and_predicts(factory, cli, tmp_path):
    factory.make_labelled().to_csv(tmp_path / "train.csv", index=False)
    test_table = factory.make_labelled(1)
    test_table[["text"]].to_csv(tmp_path / "new.csv", index=False)
    assert cli("text", "train", "attribute", "train.csv", "--model", "m").returncode == 0
    output_lines = cli("text", "predict", "new.csv", "--model", "m").stdout.splitlines()
    assert [line.split(",")[1] for line in output_lines] == ["prediction", *test_table["label"]]
    failure = cli("text", "predict", "new.csv", "--model", "m", "--out", "new.csv")
    assert failure.returncode != 0
    assert "overwrite" in failure.stderr and "Traceback" not in failure.stderr


def test_classify_marks_texts_unlike_its_training_data(factory, tmp_path):
    text.train("classify", factory.make_labelled(30), tmp_path, method="tfidf")
    typical = factory.make_labelled()
    assert text.predict(typical, tmp_path)["unlike_training"].mean() < 0.2
    other_topic = " ".join(f"whilst term{number}" for number in range(30))
    unusual = pd.DataFrame({"text": ["whilst upon", other_topic, factory.make_text("Ada", 600), ""]})
    assert text.predict(unusual, tmp_path)["unlike_training"].tolist() == [True, True, True, pd.NA]
