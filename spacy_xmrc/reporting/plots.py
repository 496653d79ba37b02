"""The report's plots, as SVG that goes inside the page."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from .figures import BIN_COUNT, Figures
from .type_analysis import filter_large_groups

Rows = Sequence[Mapping[str, Any]]

_BLUE, _ORANGE, _GREY = "#1f66b3", "#c2570c", "#6b7280"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=[_BLUE, _ORANGE, "#15803d", "#7e22ce", _GREY]),
}


def render_plots(figures: Figures) -> dict[str, str]:
    """Return the SVG of each plot that has data, by name."""
    plots = {}
    for name, draw in _list_plots(figures):
        with matplotlib.rc_context(_STYLE | {"svg.hashsalt": name}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure, svg = Figure(figsize=(4.6, 3.1), layout="constrained"), io.StringIO()
            draw(figure.add_subplot())
            empty_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            figure.savefig(svg, format="svg", metadata=empty_metadata)
        plots[name] = svg.getvalue()[svg.getvalue().index("<svg") :]
    return plots


def _list_plots(figures: Figures) -> Iterator[tuple[str, Callable[[Axes], None]]]:
    rounds = figures["rounds"]
    if scored := [result for result in (figures["start"], *rounds) if result and "f1" in result]:
        compared = [rounds[number] for number in sorted({0, figures["final"]})]
        yield "scores", partial(_plot_scores, rounds=scored)
        yield "coverage", partial(_plot_coverage, rounds=compared)
        yield "reliability", partial(_plot_reliability, rounds=compared)
    if labelled := [result for result in rounds[1:] if result["labels"]["kept"]]:
        yield "confidence", partial(_plot_confidence, rounds=labelled)
    for name in ("question_types", "answer_types"):
        rows = filter_large_groups(figures[name]["types"])
        if rows:
            yield name, partial(_plot_gains, rows=rows)
        if len(rows) > 1:
            plot_scatter = partial(_plot_scatter, rows=rows)
            yield f"{name}_first", partial(plot_scatter, x="first_f1", label="F1 at the start")
            yield f"{name}_labels", partial(plot_scatter, x="labels", label="Labels in round 1")
    if figures["sweep"]:
        yield "sweep", partial(_plot_sweep, rows=figures["sweep"])


def _get_error_bars(rows: Rows, name: str) -> tuple[list[float], list[list[float]]]:
    """Return the values, and their distances to the lower and upper interval bounds."""
    values = [row[name] for row in rows]
    errors = [[abs(row[name] - row[f"{name}_interval"][end]) for row in rows] for end in (0, 1)]
    return values, errors


def _plot_scores(axes: Axes, rounds: Rows) -> None:
    numbers = [result["number"] for result in rounds]
    for name in ("f1", "em"):
        values, errors = _get_error_bars(rounds, name)
        axes.errorbar(numbers, values, errors, marker="o", capsize=3, label=name.upper())
    axes.set_xticks(numbers, [r["number"] if r["number"] > 0 else r["name"] for r in rounds])
    axes.set(xlabel="Round", ylabel="Dev score")
    axes.margins(x=0.12)
    _add_legend(axes)


def _add_legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)


def _plot_confidence(axes: Axes, rounds: Rows) -> None:
    edges = [step / BIN_COUNT for step in range(BIN_COUNT + 1)]
    for result in rounds:
        axes.stairs(result["labels"]["scores"], edges, label=result["name"], linewidth=1.8)
    axes.set(xlabel="Score of the label", ylabel="Labels")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _add_legend(axes)


def _plot_gains(axes: Axes, rows: Rows) -> None:
    axes.figure.set(figheight=max(3.1, 0.25 * len(rows)))
    values, errors = _get_error_bars(rows, "gain")
    colours = [_BLUE if value >= 0 else _ORANGE for value in values]
    axes.barh([row["type"] for row in rows], values, xerr=errors, color=colours, ecolor="#111")
    axes.axvline(0, color=_GREY, linewidth=0.8)
    axes.invert_yaxis()
    axes.set(xlabel="Gain in F1")


def _plot_scatter(axes: Axes, rows: Rows, x: str, label: str) -> None:
    axes.axhline(0, color=_GREY, linewidth=0.8)
    axes.scatter([row[x] for row in rows], [row["round_1_gain"] for row in rows])
    for row in rows:
        point = row[x], row["round_1_gain"]
        axes.annotate(row["type"], point, (0, 5), textcoords="offset points", ha="center", size=8)
    axes.margins(0.15)
    axes.set(xlabel=label, ylabel="Gain in F1 in round 1")


def _plot_coverage(axes: Axes, rounds: Rows) -> None:
    for result in rounds:
        points = result["accuracy_by_coverage"]
        coverages, f1s = ([point[name] for point in points] for name in ("coverage", "f1"))
        axes.plot(coverages, f1s, marker=".", label=result["name"])
    axes.set(xlabel="Most confident answers, % of the questions", ylabel="Their F1")
    _add_legend(axes)


def _plot_reliability(axes: Axes, rounds: Rows) -> None:
    axes.plot([0, 1], [0, 100], color=_GREY, linewidth=0.8, linestyle="--")
    for result in rounds:
        scores, accuracies = (
            [band[name] for band in result["reliability"]] for name in ("score", "em")
        )
        axes.plot(scores, accuracies, marker=".", label=result["name"])
    axes.set(xlabel="Score", ylabel="Exact match, %")
    _add_legend(axes)


def _plot_sweep(axes: Axes, rows: Rows) -> None:
    axes.axhline(0, color=_GREY, linewidth=0.8)
    axes.plot([row["threshold"] for row in rows], [row["gain"] for row in rows], marker="o")
    axes.set(xlabel="Threshold", ylabel="Gain in F1 by the last round")
