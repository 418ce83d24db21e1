"""Classification metrics of held-out predictions. `cases` is the table `Evaluation.cases`."""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

LENGTH_BIN_COUNT = 5


def compute_metrics(labels: np.ndarray, probabilities: pd.DataFrame) -> dict[str, float]:
    """Return `accuracy`, `macro_f1`, `brier` (0 is perfect, 1 is worst) and, for two classes, `auc`.

    `probabilities` has a column per class.
    """
    predicted = probabilities.idxmax(axis=1).to_numpy(dtype=object)
    one_hot = labels[:, None] == probabilities.columns.to_numpy()
    metrics = {
        "accuracy": np.mean(predicted == labels),
        "macro_f1": f1_score(labels, predicted, average="macro"),
        "brier": ((probabilities.to_numpy() - one_hot) ** 2).sum(axis=1).mean() / 2,
    }
    if probabilities.shape[1] == 2 and one_hot.any(axis=0).all():
        metrics["auc"] = roc_auc_score(one_hot[:, 1], probabilities.iloc[:, 1])
    return metrics


def summarize_by_kind(cases: pd.DataFrame) -> pd.DataFrame:
    """Return `kind`, `cases`, `accuracy` and, for pairs, `auc`.

    The AUC of a kind with a single label is computed against all pairs with the other label.
    """
    rows = []
    for kind, group in cases.groupby("kind"):
        row = {"kind": kind, "cases": len(group), "accuracy": group["is_correct"].mean()}
        compared = pd.concat([group, cases[~cases["truth"].isin(group["truth"])]])
        if "text_b" in cases and compared["truth"].nunique() == 2:
            row["auc"] = roc_auc_score(compared["truth"] == "1", compared["probability"])
        rows.append(row)
    return pd.DataFrame(rows)


def summarize_by_length(cases: pd.DataFrame) -> pd.DataFrame:
    """Return `fewest_words`, `most_words`, `cases` and `accuracy` per quantile bin of the word count."""
    bins = cases.groupby(np.ceil(LENGTH_BIN_COUNT * cases["words"].rank(method="max", pct=True)))
    return bins.agg(
        fewest_words=("words", "min"),
        most_words=("words", "max"),
        cases=("is_correct", "size"),
        accuracy=("is_correct", "mean"),
    ).reset_index(drop=True)
