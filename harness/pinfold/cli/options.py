# SPDX-License-Identifier: MIT
"""What several commands take, and what they do with it."""

import inspect
import tempfile
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pinfold.spec.experiment import Experiment, load_experiment
from pinfold.spec.point import OPTIONS, Point
from pinfold.support import sources
from pinfold.support.cache_root import cache_root

ExperimentName = Annotated[Path, Argument(help="A TOML file, or a built-in experiment.")]
Jobs = Annotated[
    int | None, Option("-j", "--jobs", min=1, help="Points at once.  [default: host cores]")
]
SweepFolder = Annotated[
    Path | None, Option("-o", "--output", metavar="DIR", help="[default: NAME-results]")
]
RegionName = Annotated[
    str | None, Option(metavar="NAME", help="[default: the program's only one, or program]")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Check it, list the points, and estimate the time.")
]


def seeds_option(default: str) -> Any:
    return Option(metavar="N", min=1, help=f"Run with the seeds 1 to N.  [default: {default}]")


def flag_of(name: str) -> str:
    return OPTIONS[name].repeated_as or f"--{name.replace('_', '-')}"


def default_of(name: str) -> str:
    return OPTIONS[name].default or str(Point.model_fields[name].default or "")


def help_of(name: str) -> str:
    option = OPTIONS[name]
    choices = f" One of {', '.join(option.choices)}." if option.choices else ""
    return option.help + choices + (" May be repeated." if option.repeated_as else "")


def _parameter(name: str) -> Any:
    text = help_of(name) + (f"  [default: {default_of(name)}]" if default_of(name) else "")
    option = Option(flag_of(name), metavar=OPTIONS[name].metavar, help=text)
    repeated = OPTIONS[name].repeated_as
    return Annotated[list[str] | None, option] if repeated else Annotated[str | None, option]


def takes_point_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns a command's parameter `options` into the point options, and passes those given."""

    @wraps(command)
    def gather(**given: Any) -> None:
        options = {each.name: given.pop(each.name) for each in added}
        command(options={k: v for k, v in options.items() if v is not None}, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    annotations = {name: _parameter(name) for name in OPTIONS}
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    gather.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return gather


def log_folder(chosen: Path | None) -> Path:
    (chosen or cache_root() / "logs").mkdir(parents=True, exist_ok=True)
    return chosen or Path(tempfile.mkdtemp(prefix="run-", dir=cache_root() / "logs"))


def experiment_named(
    name: Path, options: Mapping[str, Any] | None = None, seeds: int | list[int] | None = None
) -> Experiment:
    return load_experiment(sources.experiments().get(str(name), name), seeds=seeds, **options or {})
