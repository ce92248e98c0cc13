"""Draws the answers of the analysis route, which are given by data set and then by similarity function."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, StrMethodFormatter

Row = dict[str, Any]
Results = dict[str, dict[str, Any]]

BOUNDS: dict[str, Literal["--", "-"]] = {"triangle": "--", "projection": "-"}
NAMES = {"wang": "Wang", "coil100": "COIL-100", "caltech101": "Caltech-101"}
PLAIN = StrMethodFormatter("{x:g}")
# Text stays text and ids are fixed, so that the files are small and change only when the figures do.
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lookalike", "font.size": 9, "lines.markersize": 3})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.sans-serif": ["DejaVu Sans"]})


@contextmanager
def panels(path: Path, count: int, legend: list[Line2D]) -> Iterator[list[Axes]]:
    figure, axes = plt.subplots(1, count, figsize=(8, 2.9), layout="constrained")
    yield list(axes)
    if legend:
        figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def logarithmic(axes: Axes, which: str) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(PLAIN)
    axis.set_minor_locator(NullLocator())


def by_alpha(axes: Axes, results: Results, similarity: str, value: Callable[[Row], float], style: str = "-") -> None:
    for number, answers in enumerate(results.values()):
        rows = answers[similarity]["rows"]
        axes.plot([row["alpha"] for row in rows], [value(row) for row in rows], f"o{style}", color=f"C{number}")
    axes.set_xlabel(f"α ({similarity.replace('gaussian', 'Gaussian')})")
    logarithmic(axes, "x")


def field(name: str, bound: str | None = None) -> Callable[[Row], float]:
    return lambda row: float((row[bound] if bound else row)[name])


def histograms(path: Path, rows: list[Row]) -> None:
    with panels(path, len(rows), []) as all_axes:
        for axes, row in zip(all_axes, rows, strict=True):
            counts, width = row["histogram"]["counts"], row["histogram"]["bin_width"]
            axes.stairs(counts, [width * edge for edge in range(len(counts) + 1)], fill=True)
            axes.set(title=f"α = {row['alpha']:g}, ρ = {row['intrinsic_dimensionality']:.1f}", xlabel="distance")
        all_axes[0].set_ylabel("pairs")


def trade_off(path: Path, results: Results, legend: list[Line2D]) -> None:
    with panels(path, len(results), legend) as all_axes:
        for number, (axes, (name, answers)) in enumerate(zip(all_axes, results.items(), strict=True)):
            rows = answers["gaussian"]["rows"]
            precisions = [row["mean_average_precision"] for row in rows]
            for bound, style in BOUNDS.items():
                axes.plot(precisions, [row[bound]["speedup"] for row in rows], f"o{style}", color=f"C{number}")
            for row in rows[::2] + rows[-1:]:
                place = row["mean_average_precision"], row["projection"]["speedup"]
                axes.annotate(f"{row['alpha']:g}", place, (3, 3), textcoords="offset points", size=7)
            axes.set(title=NAMES.get(name, name), xlabel="mAP", ylim=(0.5, 300))
            logarithmic(axes, "y")
        all_axes[0].set_ylabel("speed-up over a scan")


def draw(results: Results, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    sets = [Line2D([], [], color=f"C{number}", label=NAMES.get(name, name)) for number, name in enumerate(results)]
    bounds = [Line2D([], [], color="black", linestyle=style, label=bound) for bound, style in BOUNDS.items()]
    first = next(iter(results.values()))
    histograms(folder / "histograms.svg", first["gaussian"]["rows"][1::3])
    trade_off(folder / "trade-off.svg", results, bounds)
    for file, name, label, of_bound in [
        ("dimensionality", "intrinsic_dimensionality", "intrinsic dimensionality ρ", False),
        ("precision", "mean_average_precision", "mAP", False),
        ("distances", "distance_computations", "distances a query", True),
        ("time", "search_ms", "milliseconds a query", True),
        ("speed-up", "speedup", "speed-up over a scan", True),
    ]:
        with panels(folder / f"{file}.svg", len(first), sets + bounds if of_bound else sets) as all_axes:
            for axes, similarity in zip(all_axes, first, strict=True):
                axes.sharey(all_axes[0])
                for bound, style in BOUNDS.items() if of_bound else [(None, "-")]:
                    by_alpha(axes, results, similarity, field(name, bound), style)
                if of_bound:
                    logarithmic(axes, "y")
            all_axes[0].set_ylabel(label)
