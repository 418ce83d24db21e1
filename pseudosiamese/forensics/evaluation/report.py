"""Writing an evaluation or highlighted texts as HTML pages and CSV tables."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from pseudosiamese.exports import write_table
from pseudosiamese.templating import create_template_environment

from ..explanation import Explanation
from .experiment import Evaluation

_TEMPLATES = create_template_environment(__package__, {})
MAX_LEGEND_ENTRIES = 20  # With more classes, the scatter plot has no legend.
MAX_LABEL_CHARACTERS = 24


def write_evaluation(evaluation: Evaluation, directory: Path) -> None:
    tables = {
        "scores": evaluation.scores,
        "confusion": evaluation.cases.groupby(["truth", "prediction"]).size().reset_index(name="cases"),
        "errors": evaluation.errors,
        "by_length": evaluation.by_length,
        "by_kind": evaluation.by_kind,
        "shortcuts": evaluation.shortcuts,
        "giveaways": evaluation.giveaways,
        "terms": evaluation.terms,
        "deletion": evaluation.deletion,
    }
    for name, table in tables.items():
        if len(table.columns):
            write_table(table, directory / f"{name}.csv")
    # Labels stay SVG text, so that the browser supplies the fonts, and "$" does not start a formula.
    with rc_context({"svg.fonttype": "none", "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plots = {
            "confusion": _plot_heatmap(evaluation.confusion, "Blues"),
            "correlations": _plot_heatmap(evaluation.correlations, "RdBu_r", limit=1),
            "projections": _plot_projections(evaluation.projections),
        }
    _write_page(directory / "evaluation.html", "evaluation.html", evaluation=evaluation, plots=plots)


def write_highlights(explanations: list[Explanation], path: Path) -> None:
    _write_page(path, "highlights.html", explanations=explanations)


def _write_page(path: Path, template: str, **context: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)  # The pages quote confidential texts.
    path.write_text(_TEMPLATES.get_template(template).render(context), encoding="utf-8")


def _plot_heatmap(table: pd.DataFrame, colormap: str, limit: float | None = None) -> str | None:
    if table.empty:
        return None
    height_inches = min(3.5 + 0.16 * len(table), 12)
    figure = Figure((height_inches + 1, height_inches), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(table, colormap, vmin=-limit if limit else 0, vmax=limit), shrink=0.7)
    axes.set(xlabel=table.columns.name, ylabel=table.index.name)
    axes.set_xticks(range(table.shape[1]), list(map(_truncate_label, table.columns)), rotation=90, size=8)
    axes.set_yticks(range(len(table)), list(map(_truncate_label, table.index)), size=8)
    return _to_data_url(figure)


def _plot_projections(projections: pd.DataFrame) -> str | None:
    if projections.empty:
        return None
    views = projections.groupby("view", sort=False)
    figure = Figure((3.4 * views.ngroups + 1.4, 3.4), layout="constrained")
    style: dict[str, Any] = {"s": 8, "alpha": 0.6, "linewidths": 0, "rasterized": True}
    for axes, (view, table) in zip(figure.subplots(1, views.ngroups, squeeze=False)[0], views, strict=True):
        handles = {
            _truncate_label(label): axes.scatter(points["x"], points["y"], **style)
            for label, points in table.groupby("label")
        }
        axes.set(title=view, xticks=[], yticks=[])
    if len(handles) <= MAX_LEGEND_ENTRIES:
        figure.legend(
            handles.values(), handles.keys(), loc="outside right upper", markerscale=2, frameon=False
        )
    return _to_data_url(figure)


def _truncate_label(label: object) -> str:
    return str(label)[:MAX_LABEL_CHARACTERS]


def _to_data_url(figure: Figure) -> str:
    """Return the figure as an SVG data URL, so that the page is a single file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
