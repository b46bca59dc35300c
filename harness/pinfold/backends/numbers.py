# SPDX-License-Identifier: MIT
"""A region's numbers: its seconds, and those that the program has marked or printed."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pinfold.backends.judge import name_in
from pinfold.results.record import PROGRAM_REGION, Record
from pinfold.spec.counters import SECONDS
from pinfold.spec.point import Point
from pinfold.support.console import printable

_PERMILLES = {"min": 0, "p50": 500, "p90": 900, "p95": 950, "p99": 990, "p999": 999, "max": 1000}


def _column(name: str) -> str:
    """Return the name on one line."""
    text = printable(name).replace("\t", "\\t").strip()
    return f"metric.{text}" if text in ("", SECONDS) else text


def _named(digits: str) -> str:
    return _column(name_in(digits))


def _summary(name: str, samples: Sequence[float]) -> dict[str, float]:
    """A percentile is the least sample that so many of them do not exceed."""
    ordered, count = sorted(samples), len(samples)
    parts = {"count": count, "mean": math.fsum(each / count for each in samples)}
    for part, permille in _PERMILLES.items():
        parts[part] = ordered[max(math.ceil(count * permille / 1000) - 1, 0)]
    return {f"{name}.{part}": float(value) for part, value in parts.items()}


def _marked(raw: Mapping[str, Any], *, with_samples: bool) -> dict[str, float]:
    found = {_named(digits): float(value) for digits, value in raw.get("metrics", {}).items()}
    for digits, samples in raw.get("samples", {}).items() if with_samples else ():
        found |= _summary(_named(digits), samples)
    return found


def _printed(point: Point, record: Record, is_cut_short: bool) -> dict[str, float]:
    """The last match counts, and one in the standard output before one in the errors."""
    if is_cut_short and point.metrics:
        record.warnings.append("the printed metrics are left out: the output's end was not kept")
        return {}
    found = {}
    for name, pattern in point.metrics:
        matches = re.findall(pattern, f"{record.stderr}\n{record.stdout}", re.MULTILINE)
        text = matches[-1].strip() if matches else ""
        if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
            text = text.replace(",", "")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if math.isfinite(value):
            found[_column(name)] = value
        else:
            seen = f"found {text[:40]!r}, which is no number" if matches else "matched nothing"
            record.warnings.append(f"the pattern of the metric {name!r} {seen}")
    return found


def add_numbers(
    record: Record, point: Point, report: Mapping[str, Any], *, is_cut_short: bool
) -> None:
    """Give each region of the record its numbers. What was printed belongs to all of them."""
    raw = {name_in(digits): region for digits, region in report["regions"].items()}
    raw[PROGRAM_REGION] = report["program"]
    if too_many := report.get("too_many_samples"):
        record.warnings.append(
            "the samples are left out: all regions together have more than 10,000,000"
        )
    hertz = point.profile.values()["core.clock_mhz"] * 1e6
    printed = _printed(point, record, is_cut_short)
    for name, region in record.regions.items():
        marked = _marked(raw[name], with_samples=not too_many)
        region.numbers = {SECONDS: region.cycles / hertz, **marked, **printed}
