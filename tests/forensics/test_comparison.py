from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pseudosiamese import InputError
from pseudosiamese.text import build_background, compare, compare_files

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pairs(shared_data):
    return pd.read_csv(shared_data / "text/verify/peerj-test.csv.gz").groupby("kind").head(40)


def test_compare_ranks_same_author_above_same_topic(pairs):
    pairs = pairs[pairs["kind"] != "same_section"]
    ratios = pd.Series(map(compare, pairs["text_a"], pairs["text_b"])).map(
        lambda comparison: comparison.likelihood_ratio
    )
    same = pairs["same"].to_numpy()[ratios.notna()]
    assert roc_auc_score(same, ratios.dropna()) > 0.7
    different_median, same_median = ratios.dropna().groupby(same).median()
    assert different_median < 1 < same_median


def test_compare_highlights_shared_phrases_and_is_symmetric(pairs):
    a, b = pairs.loc[pairs["same"] == 1, ["text_a", "text_b"]].iloc[0]
    comparison = compare(a, b)
    assert comparison.spans_a and comparison.spans_b
    assert all(" ".join(a[start:end].split()[:2]) in b for start, end in comparison.spans_a)
    assert compare(b, a).likelihood_ratio == pytest.approx(comparison.likelihood_ratio)


def test_compare_without_background_discounts_a_shared_genre(shared_data):
    abstracts = pd.read_csv(shared_data / "abstracts/en.csv.gz", nrows=100)["abstract"]
    ratios = pd.Series([compare(a, b).likelihood_ratio for a, b in abstracts.to_numpy().reshape(-1, 2)])
    assert (ratios.dropna() >= 10).mean() < 0.1


def test_cross_genre_background_gives_no_ratio_below_one(pairs):
    different = pairs.loc[pairs["same"] == 0, ["text_a", "text_b"]].to_numpy().tolist()
    background = build_background(different, same_genre=False)
    a, b = different[background.log_ratios.idxmin()]
    assert compare(a, b, background).likelihood_ratio is None
    assert compare(a, b, replace(background, same_genre=True)).likelihood_ratio < 1
    assert "fewer than 50" in compare(a, b, build_background([])).note


def test_compare_files_compares_every_pair(pairs, tmp_path):
    a, b = pairs.loc[pairs["same"] == 1, ["text_a", "text_b"]].iloc[0]
    for name, content in {"a.txt": a, "b.md": b, "0.txt": "Accept."}.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    table = compare_files(tmp_path, out=tmp_path / "ratios.csv")
    assert table["likelihood_ratio"][0] == pytest.approx(compare(a, b).likelihood_ratio)
    assert table["note"][1:].str.startswith("Too short").tolist() == [True, True]
    assert len(pd.read_csv(tmp_path / "ratios.csv")) == 3
    assert compare_files(tmp_path / "a.txt", tmp_path / "b.md").equals(table[:1])
    for name, message in {"a.txt": "not 1", "c.txt": "not exist", "ratios.csv": "not a document"}.items():
        with pytest.raises(InputError, match=message):
            compare_files(tmp_path / "a.txt", tmp_path / name)
    with pytest.raises(InputError, match="overwrite"):
        compare_files(tmp_path, out=tmp_path / "a.txt")


def test_compare_ignores_shared_passages(pairs):
    a, b = pairs.loc[pairs["same"] == 0, ["text_a", "text_b"]].iloc[0]
    form = " " + pairs["text_a"].iloc[-1]
    assert compare(a + form, b + form).likelihood_ratio == pytest.approx(
        compare(a, b).likelihood_ratio, rel=0.2
    )
    assert compare(a, a).too_short


def test_compare_returns_no_ratio_for_non_english_texts():
    a, b = (
        "El método no se describe con detalle suficiente. " * 20,
        "Los resultados son claros y útiles. " * 20,
    )
    for comparison in (
        compare(a, b),
        compare("本文的研究方法不够清楚。" * 30, "结果可靠，建议修改后发表。" * 30),
    ):
        assert (comparison.too_short, comparison.likelihood_ratio) == (False, None)
        assert "English" in comparison.note


@given(st.text(max_size=90), st.text())
def test_compare_reports_short_texts_as_too_short(a, b):
    comparison = compare(a, b)
    assert (comparison.too_short, comparison.likelihood_ratio, comparison.spans_a) == (True, None, [])
