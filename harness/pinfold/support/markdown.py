# SPDX-License-Identifier: MIT
"""GitHub's Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from pinfold.support.console import printable

_MARKUP = re.compile(
    r"""[\\`*\[\]<>&|~$#]
    | (?<![^\W_])_ | _(?![^\W_])              # Inside a word it is only a letter.
    | ^[-+=] | ^:(?=-)                        # A list, a heading's underline or a table's.
    """,
    re.VERBOSE,
)
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")
# GitHub finds mentions, references, addresses and emoji after it has removed the backslashes.
# Only a space of no width stops it.
_LINKED = re.compile(r"@|#(?=\d)|\bGH-(?=\d)|\bwww(?=\.)|:(?=//|[\w+\\-]+:)", re.IGNORECASE)
_NO_WIDTH = "&#8203;"
# Such as 1,024, -2.5% or 1.02 ± 0.03 (tie).
_DIGITS = r"[-+]?(?:\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|inf)%?"
_NUMBER = re.compile(rf"{_DIGITS}(?: ± {_DIGITS})?(?: \(\d+\))?(?: \(tie\))?")


def escape(text: str) -> str:
    """One line that renders as `text`, in a paragraph or a cell. A newline shows as \\n."""
    line = printable(text).replace("\t", "\\t").strip()
    line = _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))
    return _LINKED.sub(rf"\g<0>{_NO_WIDTH}", line)


def _text(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Escapes every cell. A column that is mostly numbers, as values or text, is set right."""
    body = [[_text(value) for value in row] for row in rows]
    columns = []
    for name, *texts in zip(header, *body, strict=True):
        numbers = [bool(_NUMBER.fullmatch(text)) for text in texts]
        right = any(numbers) and 2 * sum(numbers) >= sum(map(bool, texts))
        cells = [t if number else escape(t) for t, number in zip(texts, numbers, strict=True)]
        width = max(3, *map(len, [escape(name), *cells]))
        rule = "-" * (width - 1) + (":" if right else "-")
        pad = str.rjust if right else str.ljust
        columns.append([pad(cell, width) for cell in (escape(name), rule, *cells)])
    return "".join(f"| {' | '.join(line)} |\n" for line in zip(*columns, strict=True))
