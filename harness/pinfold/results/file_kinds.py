# SPDX-License-Identifier: MIT
"""The kinds of file that pinfold writes, and how to know each by its first bytes.

Each pattern also fits what earlier releases wrote.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pinfold.spec.counters import METRICS

_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Kind:
    # This follows "is not" in a message.
    name: str
    # A regular expression for the start of the file, in which each byte is one character.
    pattern: str

    def fits(self, file: Path) -> bool:
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
        return bool(re.match(self.pattern, head.decode("latin-1")))


# The last line of a table in Markdown, which a reader does not see.
MARKDOWN_MARK = "<!-- pinfold table -->"

TRACE = Kind("a trace that pinfold recorded", r'"?# pinfold_trace=')
ACCESSES = Kind("a profile of accesses", r"mvee: profile \d")
TIMELINE = Kind("a timeline of pinfold's", r'\{"displayTimeUnit":"ns","otherData":\{.*"clock_mhz"')
JUNIT = Kind("a test report of pinfold's", r'<\?xml .*\s*<testsuites [^>]*name="pinfold"')
SUMMARY = Kind("a summary from pinfold compare", r"## pinfold\s+\*\*(Passed|FAILED)")
REPORT = Kind(
    "a report of pinfold's", r"\s*<!DOCTYPE html>(.*\n){1,10}<title>.*: a pinfold report<"
)
SIMULATOR_LOG = Kind("a log of pinfold's", r".* (-serial file:channel|--listener-mode=off) ")
RESULTS = Kind("a sweep's table", r"(?is)(?=.{0,9999}\bverdict\b).{0,9999}\bregion\b")
CLAIMS = Kind("a table of claims", r"part,claim,paper,ours,holds,")
MEASURES = Kind("a table of the applications' measures", r"workload,build,seed,output,")
REPLAY_COSTS = Kind("the constants of a replay", r"# SPDX.*\n# The constants of a replay's")
# A calibrated profile takes a quiet machine to make, and is then edited by hand.
NEW = Kind("to be replaced", r"(?!)")

# By suffix. A paper that holds Matplotlib's figures names it too, so a PDF goes by its second line.
FIGURES = {
    ".pdf": Kind("a figure", r"%PDF-1\.\d\n%\xac\xdc \xab\xba\n"),
    ".svg": Kind("a figure", r"(?s)<\?xml .{0,999}<dc:title>Matplotlib v"),
    ".png": Kind("a figure", r"(?s)\x89PNG.{0,99}Software\x00Matplotlib"),
}
VALIDATIONS = {
    ".csv": Kind("a table of a validation", r"table,machine,what,"),
    ".json": Kind("a summary of a validation", r'\{\s*"findings":'),
}


def tables(metrics: Iterable[str] = ()) -> dict[str, Kind]:
    """Return the kinds of table by suffix. `metrics` names a program's own numbers.

    CSV has no place for a mark, so it goes by its last columns: those of seeds, or a known metric.
    """
    own = (name.replace('"', '""').encode(errors="replace").decode("latin-1") for name in metrics)
    names = "|".join(map(re.escape, [*(name.replace("_", " ") for name in METRICS), *own]))
    label = rf"(overhead in |change in )?({names})( \(%\))?( relative to .*)?"
    seeds = ",sd,min,max,seeds"
    patterns = {
        ".tex": r"% Needs \\usepackage\{booktabs\}\.\r?\n",
        ".csv": rf"""(.*{seeds},low,high,tie|(?!(.*,)?verdict,).*,"?'?{label}"?({seeds})?)\r\n""",
        ".md": rf"(\|.*\n){{3,}}\r?\n(({names}).*|.*\n{MARKDOWN_MARK}\r?)\n\Z",
    }
    return {suffix: Kind("a table of pinfold's", each) for suffix, each in patterns.items()}
