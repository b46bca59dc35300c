# SPDX-License-Identifier: MIT
"""Puts into words what the guest's kernel saw go wrong, beyond the program's exit status."""

import os
import re
import signal
from collections.abc import Mapping

from pinfold.results.channel import Transcript
from pinfold.spec.architecture import NO_KEYS

_MAX_WAITERS = 4
_VIOLATION = re.compile(r"^\[ *\d+\.\d+\] smv: (thread \d+ in view .*?)\r?$", re.MULTILINE)
_REFUSED_CODE = re.compile(
    r"^\[ *\d+\.\d+\] shreds: (.* may not run the code .*?)\r?$", re.MULTILINE
)
# Linux refuses at once a request for more memory than the machine has.
_REFUSED_ALLOCATION = re.compile(
    r"^\[ *\d+\.\d+\] __vm_enough_memory: .* bytes: (\d+) not enough memory", re.MULTILINE
)
_MORE_MEMORY = "Raise --memory"


def _killed_by(number: int) -> str:
    return f"killed by signal {number} ({signal.strsignal(number)})"


def _processes(count: int) -> str:
    return "1 process" if count == 1 else f"{count} processes"


def _program_ran_out_of_memory(said: Transcript) -> bool:
    return said.out_of_memory_kills > 0 and said.wait_status == signal.SIGKILL


def _deadlock(said: Transcript) -> str:
    shown = [f"{each.name} ({each.thread}) in {each.function}" for each in said.waiters]
    if (more := len(shown) - _MAX_WAITERS) > 0:
        shown[_MAX_WAITERS:] = [f"and {more} more"]
    reason = "deadlock: every thread waits, and no timer is set that could wake one"
    return f"{reason}; waiting: {', '.join(shown)}" if shown else reason


def _ending(said: Transcript) -> str:
    if said.wait_status is None:
        return _deadlock(said)
    if _program_ran_out_of_memory(said):
        return f"out of memory: {_killed_by(signal.SIGKILL.value)}. {_MORE_MEMORY}"
    if os.WIFSIGNALED(said.wait_status):
        return _killed_by(os.WTERMSIG(said.wait_status))
    return f"exit status {os.WEXITSTATUS(said.wait_status)}"


def why_it_failed(said: Transcript, kernel_log: str, illegal: Mapping[int, str]) -> str:
    """Return the reason for a program that is deadlocked, or has ended with a bad status."""
    causes = [_ending(said)]
    if said.process in illegal:
        causes.append(illegal[said.process])
    elif illegal:
        # A shell or a launcher only passes on the failure of the process that did the work.
        causes.append(f"in a child process, {next(iter(illegal.values()))}")
    if violations := _VIOLATION.findall(kernel_log):
        causes.append(f"last refusal: {violations[-1]}")
    causes += _REFUSED_CODE.findall(kernel_log)[-1:]
    if said.wanted_keys:
        causes.append(f"it asked for a protection key, and {NO_KEYS}")
    if said.out_of_memory_kills and not _program_ran_out_of_memory(said):
        causes.append(f"the guest ran out of memory. {_MORE_MEMORY}")
    elif refused := _REFUSED_ALLOCATION.findall(kernel_log):
        causes.append(
            f"it asked for {int(refused[-1]) >> 20:,} MiB, which is more memory than the guest "
            f"has. {_MORE_MEMORY}"
        )
    return "; ".join(causes)


def warnings(said: Transcript, illegal: Mapping[int, str]) -> list[str]:
    """Return what went wrong that the program may not have noticed."""
    found = [
        f"the child process {each.name} ({each.process}) was {_killed_by(each.signal)}"
        + (f": {illegal[each.process]}" if each.process in illegal else "")
        for each in said.crashed_children
    ]
    if children := said.out_of_memory_kills - _program_ran_out_of_memory(said):
        found.append(
            f"the guest ran out of memory, and the kernel killed {_processes(children)} that the "
            f"program had started. {_MORE_MEMORY}"
        )
    if said.wanted_keys and said.wait_status == 0:
        found.append(f"the program asked for a protection key, and {NO_KEYS}")
    if said.truncated:
        found.append("only the first 1 MiB of each output stream is kept")
    return found
