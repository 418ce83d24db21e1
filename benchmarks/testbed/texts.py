"""Real abstracts and their real rewrites, sampled without replacement."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from .records import Text

REWRITE_SOURCES = ("en", "zh", "zh-to-en")
DUPLICATE_SIMILARITY = 0.5  # A TF-IDF cosine that unrelated abstracts of one field do not reach.
MIN_TOPIC_SIMILARITY = 0.12  # Smaller cosines are stored as zero.
MAX_DOCUMENT_FREQUENCY = 0.02  # Terms in a larger fraction of the abstracts are ignored.
TOPIC_CANDIDATE_COUNT = 20  # Texts tried as the centre of a topic.
FALLBACK_TITLE_LENGTH = 20  # Characters of the abstract that replace a missing title.
TERM_PATTERN = re.compile(r"([a-z]{3,})|(?=([\u4e00-\u9fff]{2}))")  # English words and Han bigrams.


@dataclass(frozen=True)
class Corpus:
    texts: pd.DataFrame  # Columns: title, abstract, rewritten, source, chinese, is_duplicate.
    similarity: sparse.csr_array  # Pairwise TF-IDF cosines of the abstracts.


@cache
def read_corpus(data_directory: Path) -> Corpus:
    """Read the rewrites, then the abstracts, and mark each text that duplicates an earlier one."""
    paths = {name: data_directory / "rewrites" / f"{name}.csv.gz" for name in REWRITE_SOURCES}
    paths |= {f"abstracts/{name}": data_directory / "abstracts" / f"{name}.csv.gz" for name in ("en", "zh")}
    texts = pd.concat(
        [
            pd.read_csv(path).rename(columns={"original": "abstract"}).assign(source=source)
            for source, path in paths.items()
        ],
        ignore_index=True,
    )
    vectorizer = TfidfVectorizer(analyzer=_extract_terms, sublinear_tf=True, max_df=MAX_DOCUMENT_FREQUENCY)
    vectors = vectorizer.fit_transform(texts["abstract"])
    similarity = sparse.csr_array(vectors @ vectors.T)
    similarity.data[similarity.data < MIN_TOPIC_SIMILARITY] = 0
    similarity.eliminate_zeros()
    same_abstract = sparse.tril(similarity, k=-1).max(axis=1).toarray() > DUPLICATE_SIMILARITY
    same_title = texts["title"].notna() & texts["title"].str.lower().duplicated()
    texts = texts.assign(is_duplicate=same_abstract | same_title, chinese=texts["source"].str.contains("zh"))
    return Corpus(texts[["title", "abstract", "rewritten", "source", "chinese", "is_duplicate"]], similarity)


def _extract_terms(text: str) -> list[str]:
    return [word or bigram for word, bigram in TERM_PATTERN.findall(text.lower())]


def split_sentences(text: str) -> list[str]:
    """Return the sentences with their whitespace, so that their concatenation equals `text`."""
    return list(filter(None, re.split(r"(?<=[.!?]\s)|(?<=[。\n])|(?<=[\u4e00-\u9fff]\.)", text)))


def truncate_at_sentence(text: str, min_length: int) -> str:
    """Return the fewest leading sentences of `text` that reach `min_length` characters."""
    sentences = split_sentences(text)
    last_index = np.searchsorted(np.cumsum([len(sentence) for sentence in sentences]), min_length)
    return "".join(sentences[: last_index + 1]).strip()


class TextPool:
    """The unused texts. Honest submissions sample every source, so the source does not leak the label."""

    def __init__(self, data_directory: Path, rng: Random) -> None:
        corpus = read_corpus(data_directory)
        self._rng = rng
        self._texts, self._similarity = corpus.texts, corpus.similarity
        self._is_unused = ~self._texts["is_duplicate"].to_numpy()
        self._is_chinese = self._texts["chinese"].to_numpy()
        self._source_masks = {name: self._texts["source"].eq(name).to_numpy() for name in REWRITE_SOURCES}

    def take_text(self, *, chinese: bool) -> Text:
        """Return a random text in the requested language: an abstract, or either side of a rewrite pair."""
        mask = (self._is_chinese == chinese) | self._source_masks["zh-to-en"]
        text = self._take_row(self._sample_row(mask))
        if text.rewrite is None:
            return text
        is_translation = text.title is not None and not re.search(r"[\u4e00-\u9fff]", text.rewrite)
        if (not chinese) if is_translation else self._rng.random() < 0.5:
            return Text(text.title if chinese else None, text.rewrite, None)
        return text

    def take_rewrite_pair(self, source: str) -> Text:
        """Return a text with its rewrite from one of `REWRITE_SOURCES`, or any text once it is exhausted."""
        mask = self._source_masks[source] & self._is_unused
        if not mask.any():
            return self.take_text(chinese=source != "en")
        return self._take_row(self._sample_row(mask))

    def take_same_topic_texts(self, count: int) -> list[Text]:
        """Return `count` distinct English texts on one narrow topic."""
        mask = self._is_unused & ~self._is_chinese
        candidate_rows = [self._sample_row(mask) for _ in range(TOPIC_CANDIDATE_COUNT)]
        similarity = self._similarity[candidate_rows].toarray() * mask
        best_similarity = similarity[np.sort(similarity)[:, -count].argmax()]
        rows = np.argsort(-best_similarity - mask, kind="stable")[:count]
        return [self._take_row(int(row)) for row in rows]

    def _sample_row(self, mask: np.ndarray) -> int:
        rows = np.flatnonzero(mask & self._is_unused)
        return int(rows[self._rng.randrange(len(rows))])

    def _take_row(self, row: int) -> Text:
        self._is_unused[row] = False
        title, abstract, rewrite = (self._texts[name].iat[row] for name in ("title", "abstract", "rewritten"))
        title = abstract[:FALLBACK_TITLE_LENGTH] if pd.isna(title) else title
        return Text(title if self._is_chinese[row] else None, abstract, None if pd.isna(rewrite) else rewrite)
