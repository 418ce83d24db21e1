"""Extract the DOIs of a text into a fixed-size record.

Records are stored as bytes, so a change to their computation needs a new ``DOI_CACHE_KEY``.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DOI_CACHE_KEY = "dois-1"
MAX_DOIS_PER_TEXT = 24  # Of more, those with the lowest hashes are kept.
DOI_DTYPE = np.dtype([("hashes", "<u4", (MAX_DOIS_PER_TEXT,))])  # Padded with zeros.
# The suffix must contain a digit, which excludes a DOI that a line break cut after the journal's name.
_DOI_PATTERN = r"(?<![0-9.])10\.[0-9]{4,9}/[a-z0-9._()/:-]*[0-9][a-z0-9._()/:-]*"
_TRAILING_PATTERN = r"(?:[._():/-]|/(?:full|abstract|pdf|epdf|meta)|\.(?:full|pdf))+$"


def compute_doi_records(texts: pa.Array) -> np.ndarray:
    """Return a ``DOI_DTYPE`` record per text. Letter case, URL prefixes and final punctuation are ignored."""
    records = np.zeros(len(texts), DOI_DTYPE)
    has_doi = pc.match_substring_regex(texts, r"10\.\d{4,9}(?:/|%2[fF])").fill_null(False)
    candidates = pd.Series(texts.filter(has_doi).to_pylist(), np.flatnonzero(has_doi), dtype="str")
    matches = candidates.str.lower().str.replace("%2f", "/").str.findall(_DOI_PATTERN).explode().dropna()
    dois = matches.astype("str").str.replace(_TRAILING_PATTERN, "", regex=True)
    hashes = pd.util.hash_array(dois.to_numpy(object)).astype(np.uint32)
    rows = pd.DataFrame({"text": dois.index, "hash": hashes}).drop_duplicates().sort_values("hash")
    rows = rows.groupby("text").head(MAX_DOIS_PER_TEXT)
    records["hashes"][rows["text"], rows.groupby("text").cumcount()] = rows["hash"]
    return records
