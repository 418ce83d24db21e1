import re
from itertools import combinations

import pandas as pd
import pytest

from pseudosiamese import InputError
from pseudosiamese.simulation.publisher import draw_publisher
from pseudosiamese.simulation.text.rewriting import HAN_PATTERN

BENIGN_COPY_PATTERN = (
    "resubmission|revision_as_new|transfer|companion|protocol|erratum|editorial_note|series"
    "|placeholder_abstract"
)


def extract_five_grams(text):
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[start : start + 5]) for start in range(len(words) - 4)}


def test_unrelated_abstracts_share_few_five_grams(submissions):
    unrelated = submissions[
        (submissions["label"] == "clean") & ~submissions["look_alike"].str.contains(BENIGN_COPY_PATTERN)
    ]
    assert unrelated["title"].is_unique
    english = unrelated["abstract"][~unrelated["abstract"].str.contains(HAN_PATTERN)]
    assert 130 < english.str.count(r"\S+").median() < 250
    overlap_counts = pd.Series(
        [len(a & b) for a, b in combinations(english.head(400).map(extract_five_grams), 2)]
    )
    assert (overlap_counts > 0).mean() < 0.02
    assert overlap_counts.max() < 8


def test_translation_preserves_acronyms_and_numbers(submissions):
    copies = submissions[submissions["kind"] == "duplicate"]
    originals = submissions["abstract"][copies["related"]].set_axis(copies.index)
    translated = copies["abstract"].str.contains(HAN_PATTERN) != originals.str.contains(HAN_PATTERN)
    copy_tokens, original_tokens = (
        texts[translated].str.findall(r"[A-Z]{3,}|\d[\d.]*\d").map(set)
        for texts in (copies["abstract"], originals)
    )
    assert (
        pd.Series(
            [len(a & b) / len(a | b) for a, b in zip(copy_tokens, original_tokens, strict=True)]
        ).median()
        > 0.5
    )


def test_real_texts_are_used_once_and_synthetic_texts_fill_the_rest(tmp_path):
    abstracts = [f"Real abstract {n}. It has a second sentence. And a third." for n in range(100)]
    pd.DataFrame({"Title": [f"Real title {n}" for n in range(100)], "Abstract": abstracts}).to_csv(
        tmp_path / "a.csv"
    )
    pd.DataFrame({"text": [f"Real report {n}." for n in range(50)]}).to_csv(tmp_path / "b.csv.gz")
    files = [tmp_path / "a.csv", tmp_path / "a.csv", tmp_path / "b.csv.gz"]
    publisher = draw_publisher(300, 2, misconduct=0, complete=True, texts=files)
    submissions = publisher.tables["submissions"][
        ~publisher.truth["look_alike"].str.contains(BENIGN_COPY_PATTERN)
    ]
    assert submissions["abstract"].is_unique
    assert 80 <= submissions["abstract"].isin(abstracts).sum() <= 100
    assert 30 <= publisher.tables["reviews"]["text"].str.contains("Real report").sum() <= 55


def test_duplicate_of_real_abstract_retains_most_words(shared_data):
    publisher = draw_publisher(
        600, 0, misconduct=0.3, complete=True, texts=[shared_data / "abstracts" / "en.csv.gz"]
    )
    abstracts = publisher.tables["submissions"].set_index("submission_id")["abstract"]
    copies = publisher.truth.query("kind == 'duplicate'")
    words = abstracts[~abstracts.str.contains(HAN_PATTERN)].str.split().map(set)
    pairs = copies[["submission_id", "related"]][
        copies["submission_id"].isin(words.index) & copies["related"].isin(words.index)
    ]
    retained_share = pd.Series(
        [len(words[copy] & words[original]) / len(words[copy]) for copy, original in pairs.to_numpy()]
    )
    assert retained_share.min() > 0.6
    assert 0.1 < (retained_share < 1).mean() < 0.9


@pytest.mark.parametrize(
    ("content", "message"), [(b"name,year\nx,1\n", "contains no texts"), (b"", "contains no texts")]
)
def test_draw_publisher_rejects_file_without_texts(tmp_path, content, message):
    (tmp_path / "texts.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"texts\.csv.*{message}"):
        draw_publisher(50, texts=[tmp_path / "texts.csv"])


def test_chinese_publisher_has_chinese_names_and_texts():
    tables = draw_publisher(200, 16, complete=True).tables
    assert tables["submissions"]["title"].str.contains(HAN_PATTERN).all()
    assert tables["people"]["name"].str.fullmatch(HAN_PATTERN + "{2,3}").mean() > 0.5
