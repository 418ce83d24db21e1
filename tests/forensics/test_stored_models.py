"""Models saved by an earlier version must keep loading. The fixture directory's README describes them."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pseudosiamese import text
from pseudosiamese.forensics.comparison import SHIPPED_MODEL_DIRECTORY
from pseudosiamese.forensics.models import text_model  # noqa: F401  (registers the stored classes)
from pseudosiamese.forensics.serialization import MANIFEST_FILE, load_model, save_model

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parents[1] / "fixtures/15718bc/text_models"
EXACT = 1e-5
BFLOAT16 = 2e-2  # An encoder runs in bfloat16 on hardware that supports it.
MODELS = [
    ("attribute_style", "texts.jsonl", EXACT),
    ("attribute_delta", "texts.jsonl", EXACT),
    ("attribute_embeddings", "texts.jsonl", BFLOAT16),
    ("classify_style", "texts.jsonl", EXACT),
    ("classify_transformer", "texts.jsonl", BFLOAT16),
    ("verify_style", "pairs.jsonl", EXACT),
    ("verify_transformer", "pairs.jsonl", BFLOAT16),
    ("changes_style", "documents.jsonl", EXACT),
    ("changes_combined", "documents.jsonl", BFLOAT16),
]


@pytest.mark.parametrize(("model", "input_file", "tolerance"), MODELS)
def test_stored_model_reproduces_its_predictions(monkeypatch, model, input_file, tolerance):
    monkeypatch.chdir(FIXTURES)  # The models refer to their encoder by a relative path.
    actual = text.predict(input_file, model, abstain=model == "attribute_style")
    expected = pd.read_csv(Path(model, "predictions.csv"), dtype={"id": str})
    if tolerance == BFLOAT16:  # Rounding can flip a prediction whose probability is near a tie.
        actual, expected = actual.drop(columns="prediction"), expected.drop(columns="prediction")
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "directory",
    [SHIPPED_MODEL_DIRECTORY, *(FIXTURES / model for model, _, _ in MODELS)],
    ids=lambda directory: directory.name,
)
def test_save_model_writes_the_stored_names(tmp_path, directory):
    save_model(load_model(directory), tmp_path)
    actual, expected = (json.loads((path / MANIFEST_FILE).read_bytes()) for path in (tmp_path, directory))
    if "profiles" in actual["model"]["fields"]:  # An optional field that the stored models lack.
        assert actual["model"]["fields"].pop("profiles") is None
    assert (actual["format"], actual["model"]) == (expected["format"], expected["model"])


def test_compare_reproduces_the_recorded_highlights():
    expected = json.loads((FIXTURES / "comparison.json").read_bytes())
    actual = text.compare(expected["text_a"], expected["text_b"])
    assert actual.spans_a == list(map(tuple, expected["spans_a"]))
    assert actual.spans_b == list(map(tuple, expected["spans_b"]))
