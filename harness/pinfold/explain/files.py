# SPDX-License-Identifier: MIT
"""What pinfold explain -o writes."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from pinfold.explain import summary
from pinfold.explain.explanation import WAITS, Explanation, Function, Stack
from pinfold.explain.flame_graph import flame_graph
from pinfold.results import outputs
from pinfold.results.file_kinds import Kind

_SCHEMA = "https://www.speedscope.app/file-format-schema.json"
FLAME_GRAPH = Kind("a flame graph of pinfold's", r'<svg [^>]*class="pinfold"')
_KINDS = {
    "explanation.json": Kind("an explanation", r'\{\s*"format": \d+,\s*"region":'),
    "stacks.speedscope.json": Kind("pinfold's call stacks", r'\{"exporter": "pinfold"'),
    **dict.fromkeys(["flame.svg", "flame-waiting.svg", "flame-difference.svg"], FLAME_GRAPH),
}


def check_folder(folder: Path) -> None:
    outputs.check_folder(folder)
    for name, kind in _KINDS.items():
        outputs.check_file(folder / name, kind)


def _part(found: Explanation, *, waiting: bool) -> Counter[Stack]:
    return +Counter({s: n for s, n in found.stacks.items() if (s[-1] == WAITS) == waiting})


def _speedscope(title: str, profiles: Mapping[str, Counter[Stack]]) -> dict[str, object]:
    frames: dict[Function, int] = {}
    listed = [
        {
            **{"type": "sampled", "name": name, "unit": "none"},
            **{"startValue": 0, "endValue": stacks.total(), "weights": list(stacks.values())},
            "samples": [[frames.setdefault(f, len(frames)) for f in stack] for stack in stacks],
        }
        for name, stacks in profiles.items()
        if stacks
    ]
    shared = {"frames": [{"name": each.name, "file": each.object} for each in frames]}
    return {
        "exporter": "pinfold",
        "$schema": _SCHEMA,
        "name": title,
        "shared": shared,
        "profiles": listed,
    }


def write(folder: Path, title: str, found: Explanation, baseline: Explanation | None) -> None:
    busy, waiting = _part(found, waiting=False), _part(found, waiting=True)
    profiles = {"busy cycles": busy, "idle cycles": waiting}
    contents = {"flame.svg": flame_graph(f"{title}: busy cycles", busy)}
    if waiting:
        contents["flame-waiting.svg"] = flame_graph(f"{title}: idle cycles", waiting)
    if baseline:
        profiles["the baseline's busy cycles"] = before = _part(baseline, waiting=False)
        profiles["the baseline's idle cycles"] = _part(baseline, waiting=True)
        contents["flame-difference.svg"] = flame_graph(
            f"{title}: against the baseline", busy, before
        )
    listed = summary.as_json(found.less(baseline) if baseline else found)
    contents["explanation.json"] = json.dumps(listed, indent=1).encode()
    contents["stacks.speedscope.json"] = json.dumps(_speedscope(title, profiles)).encode()

    for name, kind in _KINDS.items():
        if name in contents:
            with outputs.writing(folder / name, kind) as file:
                file.write(contents[name])
        else:
            # It would show an earlier run.
            outputs.remove(folder / name, kind)
