import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from pseudosiamese import ConfigurationError, text
from pseudosiamese.forensics.features.encoders import PretrainedEncoder
from pseudosiamese.forensics.models.transformer.training import Hyperparameters, search_hyperparameters
from pseudosiamese.forensics.serialization import load_model

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("frozen", [True, False])
def test_activation_map_highlights_marker_words(factory, tiny_encoder, tmp_path, frozen):
    text.train(
        "classify",
        factory.make_labelled(40),
        tmp_path,
        method="transformer",
        encoder=tiny_encoder,
        frozen=frozen,
    )
    # The marker words come only after the first chunk.
    long_text = pd.DataFrame({"text": ["the method of the sample . " * 21 + factory.make_text("Ada", 300)]})
    [explanation] = text.explain(long_text, tmp_path, tmp_path / "page.html")
    assert explanation.prediction == "Ada"
    assert len(explanation.spans) == round((126 + 300) / 10)
    assert (
        np.isin(explanation.highlighted, ["whilst", "upon", "rather", ";", "thus"]).mean() > 0.6
    )  # A fifth by chance.
    assert "<mark>" in (tmp_path / "page.html").read_text()
    assert any(name.startswith("body.") for name in load_model(tmp_path).scorer.weights) != frozen


@pytest.mark.parametrize(("method", "width"), [("transformer", 64), ("last-layer", 32)])
def test_pair_head_pools_every_layer_or_last_layer(factory, tiny_encoder, tmp_path, method, width):
    def make_pairs(count):
        same = np.arange(count) % 2
        second = [factory.make_text("Ada" if is_same else "Ben", 200) for is_same in same]
        return pd.DataFrame(
            {"text_a": [factory.make_text("Ada") for _ in same], "text_b": second, "same": same}
        )

    text.train("verify", make_pairs(60), tmp_path, method=method, encoder=tiny_encoder, frozen=True)
    assert load_model(tmp_path).scorer.weights["centre"].shape == (width,)
    test_table = make_pairs(20)
    assert (text.predict(test_table, tmp_path)["prediction"] == test_table["same"]).mean() >= 0.9


def test_search_stops_after_four_trials_without_gain():
    results, candidates = iter([0.5, 0.4, 0.7, 0.7, 0.6, 0.7, 0.1, 0.9]), []
    best = search_hyperparameters(
        Hyperparameters(), lambda candidate: candidates.append(candidate) or next(results)
    )
    assert len(candidates) == 7
    assert (candidates[0], best) == (Hyperparameters(), candidates[2])


def test_train_runs_hyperparameter_search(factory, tiny_encoder, tmp_path, capsys):
    train_table = factory.make_labelled(20)
    text.train(
        "classify",
        train_table,
        tmp_path,
        method="transformer",
        encoder=tiny_encoder,
        frozen=True,
        search=True,
    )
    assert "Trial 5" in capsys.readouterr().err
    assert (text.predict(train_table, tmp_path)["prediction"] == train_table["label"]).all()


@pytest.mark.parametrize("method", ["word-vectors", "embeddings"])
def test_predict_rejects_changed_encoder(factory, tiny_encoder, tmp_path, method):
    train_table = factory.make_labelled()
    text.train("attribute", train_table, tmp_path, method=method, encoder=tiny_encoder)
    assert (text.predict(train_table, tmp_path)["prediction"] == train_table["label"]).all()
    other = shutil.copytree(tiny_encoder, tmp_path / "other")
    weights = {name: -array for name, array in load_file(other / "model.safetensors").items()}
    save_file(weights, other / "model.safetensors", {"format": "pt"})
    manifest = tmp_path / "text-model.json"
    manifest.write_text(manifest.read_text().replace(tiny_encoder, str(other)))
    with pytest.raises(ConfigurationError, match="has changed since"):
        text.predict(train_table, tmp_path)


def test_train_rejects_directory_without_encoder(factory, tmp_path):
    with pytest.raises(ConfigurationError, match="--method style"):
        text.train("changes", factory.make_documents(3), tmp_path / "model", encoder=str(tmp_path))


def test_changes_uses_two_pretrained_encoders_by_default(factory, tmp_path):
    text.train("changes", factory.make_documents(20), tmp_path)
    test_table = factory.make_documents(8)
    assert (text.predict(test_table, tmp_path)["prediction"] == test_table["changes"].sum()).mean() > 0.85
    assert len(load_model(tmp_path).scorer.extractor.embedders) == 2


def test_embed_layers_truncates_to_the_position_limit(tiny_encoder):
    embeddings = PretrainedEncoder.resolve_name(tiny_encoder).embed_layers(["the " * 126, "the " * 300])
    assert embeddings[0] == pytest.approx(embeddings[1], abs=1e-2)
