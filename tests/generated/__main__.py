# SPDX-License-Identifier: MIT
"""Runs seeds of a generator, or prints one's source. From the folder `tests`:

python -m generated source valid 17 > valid17.c
python -m generated run leaks 0 50 --machine cascadelake --keep /tmp/leaks
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from generated import leaks, valid, verdicts
from generated.batch import HERE, Batch


def print_source(options: argparse.Namespace) -> int:
    if options.program in ("valid", "original"):
        program, flags = valid.generate(options.seed), valid.FLAGS
        text = program.with_shreds if options.program == "valid" else program.original
    else:
        program, flags = leaks.generate(options.seed), (*leaks.FLAGS, f"-I{HERE}", "oracle.o")
        text = program.leak if options.program == "leak" else program.twin
        print(f"oracle.o is {HERE / 'oracle.c'}, from a plain compiler.", file=sys.stderr)
    print("Compile it with", program.level, *flags, file=sys.stderr)
    print(text, end="")
    return 0


def run_seeds(options: argparse.Namespace) -> int:
    check = verdicts.check_valid if options.generator == "valid" else verdicts.check_leaks
    with tempfile.TemporaryDirectory() as scratch:
        batch = Batch(options.machine, options.keep or Path(scratch))
        found = check(batch, range(options.first, options.first + options.count))
    faults = [each for each in found if each.kind not in verdicts.HARMLESS[options.generator]]
    for each in faults:
        print(f"seed {each.seed}: {each.kind}: {each.detail}\n")
    print(", ".join(f"{kind}: {n}" for kind, n in Counter(each.kind for each in found).items()))
    return 1 if faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m generated", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    source = commands.add_parser("source", help="print one seed's program")
    source.add_argument("program", choices=("valid", "original", "leak", "twin"))
    source.add_argument("seed", type=int)
    source.set_defaults(command=print_source)
    run = commands.add_parser("run", help="compile, run and judge a range of seeds")
    run.add_argument("generator", choices=verdicts.HARMLESS)
    run.add_argument("first", type=int)
    run.add_argument("count", type=int, nargs="?", default=1)
    run.add_argument("--machine", default="cortex-a7")
    run.add_argument("--keep", type=Path, help="a folder in which to leave the sources")
    run.set_defaults(command=run_seeds)
    options = parser.parse_args()
    return options.command(options)


sys.exit(main())
