# SPDX-License-Identifier: MIT
"""Compiles many programs, and runs them in one boot of a guest."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from pinfold.backends.dispatch import run_guest
from pinfold.boot.building import build_guests
from pinfold.build import scompiler
from pinfold.build.compiler import includes
from pinfold.spec.point import Point

HERE = Path(__file__).parent
_RUN = re.compile(r"@start (\S+)\n(.*?)@end ([^\n]+)\n", re.DOTALL)


@dataclass(frozen=True)
class Result:
    # "exit N", "signal N" or "timeout". Or, if it never ran, "refused" or "compiler failed".
    ending: str
    # What the program or the compiler printed.
    output: str

    def __str__(self) -> str:
        return f"{self.ending}: {self.output[:600].strip()}"


class Batch:
    """The sources stay in the folder, as NAME.c."""

    def __init__(self, machine: str, folder: Path):
        self.machine, self.folder = machine, folder.resolve()
        architecture = Point.parse({"workload": "micro", "machine": machine}).profile.architecture
        self.shred_cc = scompiler.shred_cc(architecture)
        self.plain_cc = [*scompiler.vanilla_cc(architecture), *(f"-I{each}" for each in includes())]
        self.programs = self.folder / "programs"
        self.programs.mkdir(parents=True, exist_ok=True)
        self.unbuilt: dict[str, Result] = {}
        self.launcher = self.build_support("launcher", HERE / "launcher.c")

    def build_support(self, name: str, *arguments: str | Path) -> Path:
        command = [*self.plain_cc, "-O2", *arguments, "-o", self.folder / name]
        subprocess.run(command, check=True, timeout=600)
        return self.folder / name

    def add(self, name: str, text: str, *flags: str | Path, plain: bool = False) -> None:
        (self.folder / f"{name}.c").write_text(text)
        compiler = self.plain_cc if plain else self.shred_cc
        command = [*compiler, f"{name}.c", *flags, "-o", self.programs / name]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=600)
        if done.returncode:
            # Only the link makes the S-compiler's checks. An earlier error is one of syntax.
            refused = re.search(
                rf"(?m)^(.*/)?{name}\.c:\d+:\d+: (error|note): ", done.stderr
            ) and not re.search(r"errors? generated|PLEASE submit a bug report", done.stderr)
            self.unbuilt[name] = Result("refused" if refused else "compiler failed", done.stderr)

    def run(self, seconds_each: float) -> dict[str, Result]:
        """Return the result of each program that was added since the last run."""
        results, self.unbuilt = self.unbuilt, {}
        if not (programs := sorted(self.programs.iterdir())):
            return results
        options = {
            "workload": str(self.launcher),
            "args": ["/programs", str(int(seconds_each * 1000))],
            "files": [(f"programs/{each.name}", str(each)) for each in programs],
            "machine": self.machine,
            "backend": "stock-qemu",
            "cores": 1,
            "timeout": 120 + seconds_each * len(programs),
        }
        (guest,) = build_guests([Point.parse(options)])
        record = run_guest(guest)
        assert record.verdict == "pass", (record.reason, record.stdout, record.stderr)
        ran = {name: Result(ending, output) for name, output, ending in _RUN.findall(record.stdout)}
        assert sorted(ran) == [each.name for each in programs], record.stdout
        for each in programs:
            each.unlink()
        return results | ran
