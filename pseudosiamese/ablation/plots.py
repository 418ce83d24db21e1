"""The plots of the report. They contain no text from the log."""

import base64
import io
import warnings

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import precision_recall_curve

from pseudosiamese.ablation.results import AblationResults
from pseudosiamese.ablation.wording import Gettext, translate_models
from pseudosiamese.review.i18n import get_translations

_BLUE, _GREY = "#14508c", "#6b7480"
# Lines differ in dashes too, for grey printers.
_LINES = {"combined": (_BLUE, "-"), "author": ("#d0700f", "--"), "reviewer": ("#1d8a6a", ":")}
_STYLE = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.grid": True,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "svg.hashsalt": "ablation",
}
# Text stays text, so that the reader's browser draws it and this machine needs no Chinese font.
_CHINESE_STYLE = {
    "svg.fonttype": "none",
    "font.enable_last_resort": True,  # Its full-width glyphs reserve enough space for each character.
    "font.sans-serif": ["DejaVu Sans", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC"],
}
_CALIBRATION_BIN_EDGES = [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]


def render_plots(ablation: AblationResults, language: str) -> dict[str, str]:
    """Return each plot as a data URL, so that the page is a single file."""
    _ = get_translations(language).gettext
    models = translate_models(ablation.models, _)
    style = _STYLE | _CHINESE_STYLE if language == "zh" else _STYLE
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # The local font only measures the text.
        figures = {
            "methods": _plot_methods(models[models["group"].isin(["role", "baseline", "design"])], _),
            "parts": _plot_statistics(models[models["group"] == "part"], _),
            "length": _plot_precision_by_length(ablation, models["title"], _),
            "tradeoff": _plot_precision_recall(ablation, models["title"], _),
            "calibration": _plot_calibration(ablation, _),
        }
        for figure in figures.values() if ablation.simulated else ():
            figure.suptitle(_("Simulated misconduct"), x=0.99, ha="right", size=8, color="#8a4b00")
        return {name: _encode_data_url(figure) for name, figure in figures.items()}


def _plot_methods(models: pd.DataFrame, _: Gettext) -> Figure:
    figure, axes = _plot_intervals(models.sort_values("average_precision"), "average_precision", "{:.2f}")
    axes.set(xlim=(0, 1.01), xlabel=_("List quality (further right is better)"))
    return figure


def _plot_statistics(models: pd.DataFrame, _: Gettext) -> Figure:
    rows = models.sort_values("average_precision_gap", ascending=False)
    figure, axes = _plot_intervals(rows, "average_precision_gap", "{:+z.3f}")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel=_("Change in list quality (further left matters more)"))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    return figure


def _plot_intervals(models: pd.DataFrame, column: str, value_format: str) -> tuple[Figure, Axes]:
    figure, axes = _create_figure(7.6, 0.8 + 0.25 * len(models))
    positions, colours = (
        np.arange(len(models)),
        np.where(models["group"] == "baseline", _GREY, _BLUE).tolist(),
    )
    axes.hlines(
        positions, models[f"{column}_low"], models[f"{column}_high"], colours, linewidth=4, alpha=0.35
    )
    axes.scatter(models[column], positions, color=colours, zorder=3, clip_on=False)
    axes.set_yticks(positions, models["title"])
    values = axes.secondary_yaxis("right")
    values.set_yticks(positions, list(map(value_format.format, models[column])))
    for side in (axes, values):
        side.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    values.spines["right"].set_visible(False)
    return figure, axes


def _plot_precision_by_length(ablation: AblationResults, titles: pd.Series, _: Gettext) -> Figure:
    figure, axes = _create_percentage_axes(
        _("Length of the list, from the top"), _("Share of the list that is misconduct")
    )
    max_length = max(3 * int(ablation.misconduct.sum()), 30)
    for name, (colour, dashes) in _LINES.items():
        # Tied submissions share their misconduct evenly, since nothing orders them.
        rows = (
            pd.Series(ablation.misconduct, dtype=float).groupby(-ablation.scores[name]).agg(["mean", "size"])
        )
        positives = np.repeat(rows["mean"].to_numpy(), rows["size"])[:max_length].cumsum()
        length = np.arange(1, len(positives) + 1)
        axes.plot(length, positives / length, dashes, color=colour, label=titles[name])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _add_chance_line(figure, axes, ablation, _)


def _plot_precision_recall(ablation: AblationResults, titles: pd.Series, _: Gettext) -> Figure:
    figure, axes = _create_percentage_axes(
        _("Share of the misconduct found (recall)"), _("Share of the list that is misconduct")
    )
    for name, (colour, dashes) in _LINES.items():
        precision, recall, _thresholds = precision_recall_curve(
            ablation.misconduct, ablation.scores[name], drop_intermediate=True
        )
        axes.plot(
            recall[:-1], precision[:-1], dashes, color=colour, label=titles[name], drawstyle="steps-post"
        )
    axes.set_xlim(0, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _add_chance_line(figure, axes, ablation, _)


def _plot_calibration(ablation: AblationResults, _: Gettext) -> Figure:
    figure, axes = _create_percentage_axes(_("Score"), _("Share that was misconduct"))
    rows = pd.DataFrame({"score": ablation.scores[ablation.featured], "found": ablation.misconduct})
    bins = rows.groupby(pd.cut(rows["score"], _CALIBRATION_BIN_EDGES, include_lowest=True))
    means = bins.mean()
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.8, label=_("Exactly as promised"))
    axes.plot(means["score"], means["found"], "o-", color=_BLUE, label=_("Submissions with like scores"))
    for score, positives, size in zip(means["score"], means["found"], bins.size(), strict=True):
        axes.annotate(
            f"{size:,}", (score, positives), (0, 6), textcoords="offset points", ha="center", size=8
        )
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.03, 1.1))
    figure.legend(loc="outside lower center")
    return figure


def _add_chance_line(figure: Figure, axes: Axes, ablation: AblationResults, _: Gettext) -> Figure:
    axes.axhline(ablation.misconduct.mean(), color=_GREY, linewidth=0.8, label=_("Drawing lots"))
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _create_percentage_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = _create_figure(3.8, 3.4)
    axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, 1.03))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _create_figure(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()


def _encode_data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
