# SPDX-License-Identifier: MIT
"""An experiment file: fixed options, and axes whose every combination is a point."""

import itertools
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pinfold.spec.axes import (
    MAX_POINTS,
    SEED,
    Exclusion,
    Table,
    Value,
    by_key,
    describe,
    normal_key,
    ranges_of,
    scalar,
    scalars,
    seeds_of,
    skip_notes,
)
from pinfold.spec.counters import METRICS, REMARKS, SECONDS
from pinfold.spec.options.machine import parse_constants
from pinfold.spec.options.program import parse_metrics
from pinfold.spec.paths import Finder, is_project
from pinfold.spec.point import Point
from pinfold.spec.profile import MisfitError
from pinfold.spec.reading import check_format
from pinfold.spec.typos import CURLY_DOUBLE_QUOTES, read_typed_toml
from pinfold.support.errors import InputError, unknown

__all__ = ["MAX_POINTS", "Experiment", "Value", "describe", "load_experiment"]

FORMAT = 1

# "{name}" in an argument. "{{name}}" stands for those characters with single braces.
_PLACEHOLDER = re.compile(r"\{(\{[A-Za-z_][\w-]*\})\}|\{([A-Za-z_][\w-]*)\}")
_QUOTED = re.compile(r""" '[^']*' | "(\\.|[^"])*" | \\\\ """, re.VERBOSE)
_LISTS = ("args", "client_args", "files", "constants", "metrics")
# Each is a list. An axis, a command and the command line all add to the file's.
_ADDING = ("env", "keep", "package", "configure")
# A {name} works in these too.
_FILLED = ("stdin", "client")
_OPTIONS = dict.fromkeys(name for name in ("workload", *Point.model_fields) if name not in _LISTS)
_COLUMNS = {"verdict", *REMARKS, "region", SECONDS, *METRICS}


@dataclass(frozen=True)
class Experiment:
    # None if a program made it.
    path: Path | None
    axes: list[str]
    # Each point, with its value on each axis.
    points: list[tuple[dict[str, Value], Point]]
    # A sentence for each reason why combinations of the axes are no points.
    skipped: Sequence[str] = ()

    def values(self, axis: str) -> list[Value]:
        """Return the values that the points have on an axis, or none if it is no axis."""
        return list(dict.fromkeys(labels[axis] for labels, _ in self.points if axis in labels))


def _is_constant(key: str) -> bool:
    return "." in key


def _words(args: object) -> list[str]:
    if isinstance(args, list):
        return [str(scalar("args", word)) for word in args]
    text = str(scalar("args", args))
    # A shell would split or swallow these without a word.
    if found := re.search(rf"\\\w|[{CURLY_DOUBLE_QUOTES}]", _QUOTED.sub("", text)):
        fix = "Write a path with /" if found[0][0] == "\\" else "Use straight quotes"
        raise InputError(f"args: has {found[0]} in {text}. {fix}, or give the words as a list")
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"args: {error}") from None


def _paths(files: object) -> list[str]:
    return list(map(str, scalars("files", files)))


def _listed(key: str, given: object) -> list[str]:
    if key == "env" and isinstance(given, dict):
        return [f"{name}={_spelt(scalar(f'env: {name}', value))}" for name, value in given.items()]
    return [] if given in ([], ()) else list(map(str, scalars(key, given)))


def _spelt(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _names_in(words: Iterable[str]) -> set[str]:
    return {
        normal_key(match[2]) for word in words for match in _PLACEHOLDER.finditer(word) if match[2]
    }


@dataclass(frozen=True)
class _Template:
    """What the points have in common."""

    # Input files as typed: the experiment's, and then those that take their places.
    files: list[tuple[list[str], Finder]]
    # By option. That of None serves the rest.
    finders: dict[str | None, Finder]
    # The names in braces.
    used: set[str]
    metrics: list[tuple[str, str]]
    # By option: the experiment's items, and the command line's.
    lists: dict[str, tuple[list[str], list[str]]]

    def point(self, values: Mapping[str, Value], words: list[str]) -> Point:
        options: dict[str, object] = {k: v for k, v in values.items() if k in _OPTIONS}
        options["constants"] = [(key, value) for key, value in values.items() if _is_constant(key)]
        options["metrics"] = self.metrics
        # Other workloads on the same axis have no use for it.
        target = options.pop("target", None)
        texts = {key: str(options.pop(key)) for key in (*_ADDING, *_FILLED) if key in options}
        # An empty value on an axis stands for none.
        lists = {
            key: [*own, *filter(None, [texts.pop(key, "")]), *given]
            for key, (own, given) in self.lists.items()
        }
        options["package"] = [name for name in lists["package"] if "{" not in name]

        known: Mapping[str, object] = values
        if not self.used <= values.keys():
            bare = Point.parse_with(options, self.finders)
            known = {**vars(bare), "domains": bare.domain_count, **values}

        def filled(word: str) -> str:
            return _PLACEHOLDER.sub(
                lambda match: match[1] or str(known[normal_key(match[2])]), word
            )

        options["args"] = [filled(word) if "{" in word else word for word in words]
        options["files"] = self._inputs(filled)
        options |= {key: filled(text) for key, text in texts.items() if text}
        options |= {key: list(map(filled, each)) for key, each in lists.items()}
        for_project = {"target": target and str(target), "configure": options.pop("configure")}
        point = Point.parse_with(options, self.finders)
        if any(for_project.values()) and is_project(point.workload):
            return Point.parse_with(options | for_project, self.finders)
        return point

    def _inputs(self, filled: Callable[[str], str]) -> list[tuple[str, str]]:
        try:
            own, given = (
                [finder.input_file(filled(word)) for word in words] for words, finder in self.files
            )
        except ValueError as error:
            raise InputError(f"files: {error}") from None
        return [each for each in own if each[0] not in dict(given)] + given


def _label(key: str, typed: Value, point: Point) -> Value:
    """An option's value in its normal spelling; but a file's name as it was typed."""
    if _is_constant(key):
        return dict(point.constants)[key]
    as_typed = key not in _OPTIONS or key in ("target", *_ADDING, *_FILLED)
    value: Value = typed if as_typed else getattr(point, key)
    return typed if "/" in str(value) else value


class _Command(NamedTuple):
    # The program and its arguments.
    words: list[str]
    options: dict[str, Value]


def _command(name: str, typed: object) -> _Command:
    """Read a command line, or a table that has one as `command` beside some point options."""
    table = by_key(typed if isinstance(typed, dict) else {"command": typed})
    if not (words := _words(table.pop("command", ("", []))[1])):
        raise InputError(f"{name} must be a program and its arguments")
    valid = [each for each in _OPTIONS if each not in ("workload", SEED)]
    if strange := [typed for key, (typed, _) in table.items() if key not in valid]:
        raise InputError(f"{name}: {unknown('option', strange[0], valid)}")
    return _Command(words, {key: scalar(*entry) for key, entry in table.items()})


def _commands(axes: Table) -> dict[Value, _Command]:
    """The axis workload may be a table of commands. It is left with their names."""
    name, table = axes.get("workload", ("", None))
    if not isinstance(table, dict):
        return {}
    axes["workload"] = name, list(table)
    commands: dict[Value, _Command] = {
        label: _command(f"{name}: {label!r}", each) for label, each in table.items()
    }
    if both := [key for each in commands.values() for key in each.options if key in axes]:
        raise InputError(f"{both[0]} is both an axis and an option of a command. Keep one of them")
    return commands


def _override(top: Table, axes: Table, given: Table) -> None:
    for key, (name, value) in given.items():
        if key not in axes:
            top[key] = name, value
            continue
        name, values = axes[key]
        names_a_command = isinstance(values, dict) and value in values
        axes[key] = name, ({value: values[value]} if names_a_command else [value])


def _check_names(top: Table, axes: Table, used: set[str]) -> None:
    valid = [*_OPTIONS, *sorted(used - set(_OPTIONS))]
    for kind, table, others in (
        ("key", top, ["args", "files", "axes", "metrics", "figures", "seeds", "exclude"]),
        ("axis", axes, []),
    ):
        for key, (name, _) in table.items():
            if key in ("args", "files") and key not in used:
                raise InputError(
                    f"{name} belongs above [axes]. To vary it, use a {{name}} in it as the axis"
                )
            if key not in valid and not _is_constant(key):
                hint = f"; or use {{{name}}} in args or files"
                raise InputError(unknown(kind, name, [*valid, *others]) + hint)
    if undefined := sorted(used - {*_OPTIONS, *top, *axes}):
        raise InputError(f"{{{undefined[0]}}} has no value. Give it one under [axes]")
    if taken := sorted(_COLUMNS & set(axes)):
        raise InputError(f"the axis {taken[0]!r} has the name of a column of results. Rename it")


def _add_seeds(top: Table, axes: Table, own: object, given: object, *, is_fixed: bool) -> None:
    """Make the seeds the last axis. `is_fixed` says that an option has chosen one seed."""
    if given is not None and is_fixed:
        raise InputError("--seed runs one seed, so it cannot go with --seeds or --precision")
    if given is None and own is None:
        return
    _, one = top.pop(SEED, ("", None))
    _, one = axes.pop(SEED, ("", one))
    if one is not None and given is None and not is_fixed:
        raise InputError("has both seed and seeds. Keep one of them")
    axes[SEED] = SEED, one if is_fixed else seeds_of(own if given is None else given)


def _texts(
    lists: Mapping[str, tuple[list[str], list[str]]],
    top: Table,
    axes: Table,
    commands: Mapping[Value, _Command],
) -> list[str]:
    """Return the options' values in which there may be a {name}."""
    texts = [text for own, given in lists.values() for text in (*own, *given)]
    for key in (*_ADDING, *_FILLED):
        texts += [str(table[key][1]) for table in (top, axes) if key in table]
        texts += [str(each.options.get(key, "")) for each in commands.values()]
    return texts


def _expand(path: Path, top: Table, given: Table) -> Experiment:
    axis_table = top.pop("axes", ("", {}))[1]
    if not isinstance(axis_table, dict):
        raise InputError("axes: must be a table, which starts with the line [axes]")
    axes = by_key(axis_table)
    given_files = _paths(given.pop("files", ("", []))[1])
    try:
        patterns = [parse_metrics(each.pop("metrics", ("", ()))[1]) for each in (top, given)]
    except ValueError as error:
        raise InputError(f"metrics: {error}") from None
    lists = {
        key: (_listed(key, top.pop(key, ("", []))[1]), _listed(key, given.pop(key, ("", []))[1]))
        for key in _ADDING
    }
    # These are for pinfold plot.
    top.pop("figures", None)
    own_axes, seeds = dict(axes), given.pop("seeds", ("", None))[1]
    _override(top, axes, given)
    commands = _commands(axes)
    words = _words(top.pop("args", ("", []))[1])

    used = _names_in(itertools.chain(words, *(command.words[1:] for command in commands.values())))
    # As in args = "--files {files}", it may be a name of the user's own.
    is_own_name = "files" in used and not isinstance(top.get("files", ("", []))[1], list)
    files = [] if is_own_name else _paths(top.pop("files", ("", []))[1])
    used |= _names_in([*files, *given_files, *_texts(lists, top, axes, commands)])
    own_seeds = None if "seeds" in used else top.pop("seeds", ("", None))[1]
    _add_seeds(top, axes, own_seeds, seeds, is_fixed=SEED in given)
    excluded = [] if "exclude" in used else top.pop("exclude", ("", []))[1]
    _check_names(top, axes, used)
    exclusions = Exclusion.parse_all(excluded, own_axes)

    beside, here = Finder(path.parent), Finder()
    finders: dict[str | None, Finder] = dict.fromkeys(given, here) | {None: beside}
    if commands:
        finders["workload"] = beside
    template = _Template(
        [(files, beside), (given_files, here)], finders, used, [*itertools.chain(*patterns)], lists
    )
    fixed = {key: scalar(name, value) for key, (name, value) in top.items()}
    ranges = ranges_of(axes)
    names = {
        key: name.lower() if key in _OPTIONS or _is_constant(key) else name
        for key, (name, _) in axes.items()
    }
    points: dict[tuple[str, ...], tuple[dict[str, Value], Point]] = {}
    kept, misfits = [], []
    for combination in itertools.product(*ranges.values()):
        chosen = dict(zip(ranges, combination, strict=True))
        if any(each.holds(chosen, ranges) for each in exclusions):
            continue
        (program, *own), options = commands[chosen["workload"]] if commands else ([""], {})
        # The command line overrules a command's options too.
        values = (
            fixed
            | {key: options[key] for key in options.keys() - given}
            | chosen
            | ({"workload": program} if commands else {})
        )
        try:
            point = template.point(values, [*own, *words])
        except MisfitError as error:
            misfits.append((chosen, str(error)))
            continue
        kept.append(chosen)
        labels = {names[key]: _label(key, value, point) for key, value in chosen.items()}
        labels |= {"workload": chosen["workload"]} if commands else {}
        identity = tuple(map(str, labels.values()))
        if identity in points:
            raise InputError(f"an axis repeats a value: {describe(labels)} comes twice")
        points[identity] = labels, point

    skipped = skip_notes(misfits, kept)
    if not points:
        raise InputError("exclude: leaves no point")
    if "target" in {*top, *axes} - used and not any(point.target for _, point in points.values()):
        raise InputError("target: picks one of a project's executables, and there is no project")
    if any(lists["configure"]) and not any(point.configure for _, point in points.values()):
        raise InputError("configure: is for a project, and there is none")
    return Experiment(path, list(names.values()), list(points.values()), skipped)


def _given(options: dict[str, Any]) -> Table:
    """With each constant as a key of its own, as in a file."""
    try:
        constants = parse_constants(options.pop("constants", ()))
    except ValueError as error:
        raise InputError(f"constants: {error}") from None
    return by_key(options | dict(constants))


def load_experiment(path: Path, **options: object) -> Experiment:
    """`options` take the place of the file's own, and fix an axis to that one value.

    Their paths are relative to the current folder. Their `files` and `constants` are lists, which
    add to the file's. Their `seeds`, unless it is None, takes the place of the file's seeds.
    """
    data = read_typed_toml(path)
    check_format(path, data.pop("format", FORMAT), FORMAT)
    given = _given(options)
    try:
        return _expand(path, by_key(data), given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
