"""One task's returns as Vega-Lite specifications."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..display import interval, number, row_label

# Returns that start this many times further from zero than they end would hide the ending.
WIDE = 30
UNITS = {"steps": "Environment steps", "model calls": "Model calls"}


@dataclass(frozen=True)
class Axis:
    """The vertical axis: returns measured from `origin`, and Vega-Lite's account of them."""

    origin: float
    encoding: dict[str, Any]


def curve_charts(curves: list[dict[str, Any]], optima: list[float]) -> list[dict[str, Any]]:
    """One task's, with a chart for each unit of budget: steps and model calls do not compare."""
    lengths = Counter(map(row_label, curves))
    points = [x | {"run": row_label(x), "watched": lengths[row_label(x)] > 2} for x in curves]
    if not points:
        return []
    axis = vertical_axis([point["mean"] for point in points], optima)
    return [
        _chart(shown, title, axis, list(lengths))
        for unit, title in UNITS.items()
        if (shown := [point for point in points if point["unit"] == unit])
    ]


def cost_chart(rows: list[dict[str, Any]], optima: list[float]) -> list[dict[str, Any]]:
    """Rows of one task's summary, as the final return against the seconds that training took."""
    if not (timed := [row for row in rows if row["mean"] is not None and row["seconds"]]):
        return []
    axis = vertical_axis([row["mean"] for row in timed], optima)
    values = [
        _datum(row | {"run": row_label(row), "used": row["seconds"], "watched": False}, axis.origin)
        for row in timed
    ]
    title = "Seconds of training for each seed (log scale)"
    scale = {"type": "log", "nice": False, "padding": 25}
    point = {"type": "point", "filled": True, "size": 70, "opacity": 1}
    hover = _tooltip({"field": "used", "title": "Seconds", "format": ".3r"})
    return [
        {
            "description": "Final return against seconds of training",
            "width": "container",
            "height": 260,
            "data": {"values": values},
            "encoding": {
                "x": {"field": "used", "type": "quantitative", "title": title, "scale": scale},
                "y": {"field": "mean", "type": "quantitative", **axis.encoding},
                "color": (series := _series([row["run"] for row in values], values)),
            },
            "layer": [
                {
                    "mark": {"type": "rule", "clip": True, "opacity": 0.5},
                    "encoding": {"y": {"field": "low"}, "y2": {"field": "high"}},
                },
                {"mark": point, "encoding": {"shape": series}},
                {"mark": point | {"size": 400, "opacity": 0}, "encoding": {"tooltip": hover}},
            ],
        }
    ]


def vertical_axis(means: list[float], optima: list[float]) -> Axis:
    """An axis that fits the means. A band may run off it, as those of a few seeds often would."""
    low, high = min(means), max(means + optima)
    size = abs(high) or 1
    if -low < WIDE * size:
        scale = {"domain": [low, high], "padding": 10, "zero": False}
        return Axis(0, {"title": "Return", "scale": scale})

    # Beside a cost of a million, 5 and 6 differ only in the logarithm of their gap to the optimum.
    origin = max(optima, default=0)
    linear = 10.0 ** (math.floor(math.log10(size)) - bool(optima))
    powers = [linear * 10**k for k in range(math.ceil(math.log10((high - low) / linear)) + 1)]
    ticks = [*(-power for power in reversed(powers)), 0, *powers]
    scale = {"type": "symlog", "constant": linear / 2, "domain": [low - origin, high - origin]}
    return Axis(
        origin,
        {
            "title": f"Return{' − optimum' if optima else ''} (log scale)",
            "scale": scale | {"padding": 10},
            "axis": {"values": ticks, "tickCount": len(ticks), "format": ",.7~g"},
        },
    )


def _chart(points: list[dict[str, Any]], unit: str, axis: Axis, runs: list[str]) -> dict[str, Any]:
    series = _series(runs, points)
    budget = {"domain": [0, max(point["used"] for point in points)]}
    # A method scored only before and after has no curve to join its two points.
    joined = {"transform": [{"filter": "datum.watched"}]}
    return {
        "description": f"Learning curves: return against {unit.lower()}",
        "width": "container",
        "height": 260,
        "data": {"values": [_datum(point, axis.origin) for point in points]},
        "encoding": {
            "x": {"field": "used", "type": "quantitative", "title": unit, "scale": budget},
            "y": {"field": "mean", "type": "quantitative", **axis.encoding},
            "color": series,
        },
        "layer": [
            {
                **joined,
                "mark": {"type": "area", "clip": True},
                "encoding": {
                    "y": {"field": "low"},
                    "y2": {"field": "high"},
                    "opacity": _opacity(picked=0.25, usual=0.06, other=0),
                },
            },
            {
                **joined,
                "mark": "line",
                "encoding": {"opacity": _opacity(picked=1, usual=1, other=0.2)},
            },
            {
                "mark": {"type": "point", "filled": True, "size": 60},
                "encoding": {"shape": series, "opacity": _opacity(picked=1, usual=1, other=0.2)},
            },
            {
                # Unseen and larger, so that a point is easy to hit.
                "mark": {"type": "point", "filled": True, "size": 500, "opacity": 0},
                "params": [
                    {
                        "name": "hover",
                        "select": {
                            "type": "point",
                            "fields": ["run"],
                            "on": "pointerover",
                            "clear": "pointerout",
                        },
                    }
                ],
                "encoding": {"tooltip": _tooltip({"field": "used", "title": unit, "format": ","})},
            },
        ],
    }


def _series(runs: list[str], points: list[dict[str, Any]]) -> dict[str, Any]:
    """Every chart of a task has all its runs in the domain, so that each keeps one look."""
    legend = {"title": None, "values": sorted({point["run"] for point in points})}
    return {"field": "run", "scale": {"domain": sorted(runs)}, "legend": legend}


def _tooltip(cost: dict[str, str]) -> list[dict[str, str]]:
    return [
        {"field": "run", "title": "Algorithm"},
        cost,
        {"field": "return", "title": "Mean return"},
        {"field": "interval", "title": "95% interval"},
    ]


def _datum(point: dict[str, Any], origin: float) -> dict[str, Any]:
    known = {name: point[name] for name in ("mean", "low", "high") if point[name] is not None}
    return {
        **{name: point[name] for name in ("run", "used", "watched")},
        **{name: value - origin for name, value in known.items()},
        "return": number(point["mean"]),
        "interval": interval(point) or "–",
    }


def _opacity(*, picked: float, usual: float, other: float) -> dict[str, Any]:
    """For the run under the pointer, for all when none is, and for the others when one is."""
    return {
        "condition": [
            {"param": "hover", "empty": False, "value": picked},
            {"param": "hover", "empty": True, "value": usual},
        ],
        "value": other,
    }
