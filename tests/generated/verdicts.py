# SPDX-License-Identifier: MIT
"""Runs a range of seeds, and judges what the S-compiler made of each."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass

from generated import leaks, valid
from generated.batch import HERE, Batch, Result

# Some of Csmith's programs never end. The others take a few milliseconds.
REFERENCE_SECONDS = 0.5
# Long enough for a program that enters a shred in its innermost loop.
SECONDS = 30
# An optimiser may drop a read of stale stack, which is undefined. But on ARM, the register
# allocator of -O0 can run out of registers in a 64-bit atomic operation.
_CONTROL = ("-O0", "-mllvm", "-optimize-regalloc")


@dataclass(frozen=True)
class Verdict:
    seed: int
    kind: str
    detail: str = ""


def _judge_valid(seed: int, reference: Result, result: Result) -> Verdict:
    if result.ending != "exit 0":
        return Verdict(seed, "refused" if result.ending == "refused" else "crashed", str(result))
    output, _, entries = result.output.rpartition("entries = ")
    if output != reference.output:
        return Verdict(seed, "wrong", f"{result}, and without shreds {reference}")
    return Verdict(seed, "right" if int(entries) else "no shred ran")


def check_valid(batch: Batch, seeds: Iterable[int]) -> list[Verdict]:
    programs = {seed: valid.generate(seed) for seed in seeds}
    for seed, program in programs.items():
        batch.add(f"original{seed}", program.original, "-O0", *valid.FLAGS, plain=True)
    references = batch.run(REFERENCE_SECONDS)

    verdicts, usable = [], {}
    for seed, program in programs.items():
        reference = references[f"original{seed}"]
        if reference.ending == "exit 0":
            usable[seed] = reference
            batch.add(f"valid{seed}", program.with_shreds, program.level, *valid.FLAGS)
        else:
            kind = "too slow" if reference.ending == "timeout" else "no reference"
            verdicts.append(Verdict(seed, kind, str(reference)))
    results = batch.run(SECONDS)
    return verdicts + [_judge_valid(seed, usable[seed], results[f"valid{seed}"]) for seed in usable]


def _judge_leak(result: Result) -> str:
    if result.ending == "refused":
        return "refused"
    if "leaked" in result.output:
        return "silent"
    stopped = re.search(r"\.c:\d+: shred stopped", result.output)
    if stopped and result.ending == f"signal {signal.SIGILL.value}":
        return "stopped"
    return "did not happen" if result == Result("exit 0", "clean\n") else "crashed"


def check_leaks(batch: Batch, seeds: Iterable[int]) -> list[Verdict]:
    """Return a verdict for each leak, and one more for each twin or control that fails.

    The control is the leak from a plain compiler. The scan must find the secret in its sink.
    """
    programs = {seed: leaks.generate(seed) for seed in seeds}
    oracle = batch.build_support("oracle.o", "-c", HERE / "oracle.c")
    stand_in = batch.build_support("stand-in.o", "-c", "-DNO_ISOLATION", HERE / "oracle.c")
    for seed, program in programs.items():
        flags = (*leaks.FLAGS, f"-I{HERE}")
        batch.add(f"leak{seed}", program.leak, program.level, *flags, oracle)
        batch.add(f"twin{seed}", program.twin, program.level, *flags, oracle)
        batch.add(f"control{seed}", program.leak, *_CONTROL, *flags, stand_in, plain=True)
    results = batch.run(SECONDS)

    verdicts = []
    for seed, program in programs.items():
        leak, twin, control = (results[f"{name}{seed}"] for name in ("leak", "twin", "control"))
        recipe = f"{program.level}, {', '.join(program.recipe)}"
        verdicts.append(Verdict(seed, _judge_leak(leak), f"{recipe}: {leak}"))
        wanted = "clean\ndelivered\n" if program.delivers else "clean\n"
        if twin.ending != "exit 0" or not twin.output.startswith(wanted):
            verdicts.append(Verdict(seed, "twin failed", f"{recipe}: {twin}"))
        if control != Result("exit 0", "leaked to the sink\n"):
            verdicts.append(Verdict(seed, "control failed", f"{recipe}: {control}"))
    return verdicts


# By generator, the kinds of verdict that show no fault.
HARMLESS = {
    "valid": {"right", "no shred ran", "too slow"},
    "leaks": {"refused", "stopped", "did not happen"},
}
