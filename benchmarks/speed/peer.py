"""The peer pipelines: pandas, PyOD and sentence-transformers (stock) or TF-IDF (lean), with their defaults.

python -m benchmarks.speed.peer stock|lean INPUT_DIRECTORY SCORES.csv
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from pyod.models.iforest import IForest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from pseudosiamese.ablation.counts import compute_count_features


def main(method: str, input_directory: Path, output_path: Path) -> None:
    tables = {path.stem: pd.read_csv(path, low_memory=False) for path in input_directory.glob("*.csv")}
    for table in tables.values():
        for column in table.filter(regex="(^|_)at$"):
            table[column] = pd.to_datetime(table[column], format="ISO8601")
    features = compute_count_features(tables)
    encode: Any = TfidfVectorizer().fit_transform
    if method == "stock":
        from sentence_transformers import SentenceTransformer

        encode = SentenceTransformer("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2").encode
    for name, column in (("submissions", "abstract"), ("reviews", "text")):
        rows = tables[name].dropna(subset=column)
        distances, _ = (
            NearestNeighbors(n_neighbors=1, metric="cosine").fit(encode(list(rows[column]))).kneighbors()
        )
        max_cosines = pd.Series(1 - distances[:, 0], rows["submission_id"].astype(str)).groupby(level=0).max()
        features[f"nearest_{column}"] = max_cosines.reindex(features.index, fill_value=max_cosines.median())
    scores = IForest(random_state=0).fit(features.to_numpy()).decision_scores_
    pd.Series(scores, features.index, name="score").to_csv(output_path)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
