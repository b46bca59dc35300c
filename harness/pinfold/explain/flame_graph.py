# SPDX-License-Identifier: MIT
"""Call stacks as a flame graph in SVG, which needs no script."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, SubElement, tostring

from pinfold.explain.explanation import KERNEL, USER, WAITING, Function, Stack
from pinfold.support.console import printable

_WIDTH, _ROW, _MARGIN, _HEAD, _LETTER = 1200, 17, 10, 50, 6.7
# In pixels. A narrower function is not drawn.
_NARROWEST = 0.3
_COLOURS = {USER: "#9ecae1", KERNEL: "#fdae6b", WAITING: "#d9d9d9"}


@dataclass
class _Call:
    # With those that it calls.
    cycles: int = 0
    # What the function itself takes beyond the baseline.
    added: int = 0
    calls: dict[Function, "_Call"] = field(default_factory=dict)


def _tree(stacks: Counter[Stack], baseline: Counter[Stack]) -> _Call:
    root = _Call()
    for stack, cycles in stacks.items():
        call = root
        call.cycles += cycles
        for function in stack:
            call = call.calls.setdefault(function, _Call())
            call.cycles += cycles
        call.added = cycles - baseline[stack]
    return root


def _boxes(
    call: _Call, start: int, depth: int, least: float
) -> Iterator[tuple[Function, _Call, int, int]]:
    for function, inner in sorted(call.calls.items()):
        if inner.cycles >= least:
            yield function, inner, start, depth
            yield from _boxes(inner, start, depth + 1, least)
        start += inner.cycles


def _tint(share: float) -> str:
    """Return red for more and blue for less. A small change must still show."""
    pale = round(245 - 160 * abs(share) ** 0.5)
    return f"rgb(245,{pale},{pale})" if share > 0 else f"rgb({pale},{pale},245)"


def flame_graph(
    title: str, stacks: Counter[Stack], baseline: Counter[Stack] | None = None
) -> bytes:
    """With a baseline, the widths stay and the colours show what each function adds."""
    root = _tree(stacks, baseline or Counter())
    scale = (_WIDTH - 2 * _MARGIN) / (root.cycles or 1)
    boxes = list(_boxes(root, 0, 0, _NARROWEST / scale))
    height = _HEAD + _ROW * (1 + max((depth for *_, depth in boxes), default=0)) + _MARGIN
    most = max((abs(call.added) for _, call, *_ in boxes), default=0) or 1

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {_WIDTH} {height}")
    svg.attrib |= {"class": "pinfold", "font-family": "monospace", "font-size": "11"}
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    key = (
        "Blue is user code, orange the kernel, and grey is waiting."
        if baseline is None
        else "Red takes more cycles than in the baseline, and blue fewer."
    )
    for y, size, text in ((20, 15, title), (38, 11, f"{root.cycles:,} cycles. {key}")):
        place = {"x": str(_MARGIN), "y": str(y), "font-size": str(size)}
        SubElement(svg, "text", place).text = printable(text)

    for function, call, start, depth in boxes:
        x, y = _MARGIN + start * scale, height - _MARGIN - _ROW * (depth + 1)
        width, name, group = call.cycles * scale, printable(function.name), SubElement(svg, "g")
        change = "" if baseline is None else f"; {call.added:+,} of its own"
        SubElement(group, "title").text = printable(
            f"{name} ({function.object or function.mode}): {call.cycles:,} cycles, "
            f"{call.cycles / root.cycles:.2%}{change}"
        )
        fill = _COLOURS[function.mode] if baseline is None else _tint(call.added / most)
        box = {"x": f"{x:.2f}", "y": str(y), "width": f"{width:.2f}", "height": str(_ROW - 1)}
        SubElement(group, "rect", box | {"fill": fill, "stroke": "white", "stroke-width": "0.3"})
        if (room := int((width - 4) / _LETTER)) > 2:
            text = name if len(name) <= room else f"{name[: room - 1]}…"
            SubElement(group, "text", x=f"{x + 2:.2f}", y=str(y + 12)).text = text
    return bytes(tostring(svg, encoding="utf-8"))
