# SPDX-License-Identifier: MIT
"""Names what a word processor, a spreadsheet or Windows did to a TOML file."""

import re
from pathlib import Path
from typing import Any

from pinfold.spec.reading import read_text, read_toml
from pinfold.support.errors import InputError

CURLY_DOUBLE_QUOTES = "\u201c\u201d\u201e"

# The first that is found in the line at fault is named.
_CAUSES = {
    r"\0": "It is not UTF-8 text. Save it as UTF-8",
    r"\r(?!$)": "Its lines end in CR alone. Save it with LF or CRLF",
    r"^\s*```": "That line is a Markdown fence. Remove it, and the one at the end",
    r"\ufeff": "That line has a byte order mark, as if two files had been joined. Remove it",
    rf"[{CURLY_DOUBLE_QUOTES}\u2018\u2019]": 'That line has curly quotes. Use straight ones: "',
    r"[\u00a0\u2000-\u200b\u202f\u3000]": "That line has a no-break or other unusual space",
    r'^\s*"[^"]*=|[,;]\s*$|=\s*\[?""\w': "If a spreadsheet saved it, that added quotes or "
    "separators. Save it from a text editor",
    r'"[^"]*\\[^"]*"': "In double quotes a backslash is an escape. Write a path with /",
    r"=\s*\[.*;": "Put commas between the values of a list",
    r"=\s*[^\s\[\"']+\s*,": "A list goes in brackets, as in [1, 2]; a fraction has a point",
    r"=\s*\[?\s*(?!true|false)([A-Za-z./~]|\d+[A-Za-z])": 'Text goes in quotes, as in "lazy"',
}


def read_typed_toml(path: Path) -> dict[str, Any]:
    try:
        return read_toml(path)
    except InputError as error:
        if not (where := re.search(r"\(at line (\d+), column \d+\)$", str(error))):
            raise
        line = read_text(path).split("\n")[int(where[1]) - 1]
        causes = [cause for pattern, cause in _CAUSES.items() if re.search(pattern, line[:1000])]
        raise InputError(". ".join([str(error), *causes[:1]])) from None
