# SPDX-License-Identifier: MIT
"""Users' text as ASCII that any LaTeX prints as it was typed."""

import re
import unicodedata

_SYMBOLS = {
    **{c: f"\\{c}" for c in "#$%&_{}"},
    # At the start of a row, the \\ before it would take these for its own options.
    **{c: f"{{{c}}}" for c in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    "`": r"\textasciigrave{}",
    # The default encoding has a straight one only in this font.
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{GREEK SMALL LETTER MU}": r"$\mu$",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
# Fonts join these into a dash or a quotation mark.
_LIGATURE = re.compile(r"([-,])(?=\1)")


def _character(c: str) -> str:
    if c in _SYMBOLS:
        return _SYMBOLS[c]
    letter, *marks = list(unicodedata.normalize("NFD", c))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # pdfLaTeX stops at a character that it does not know, so the rest show as escapes.
    return c if " " <= c <= "~" else ascii(c)[1:-1].replace("\\", _SYMBOLS["\\"])


def escape(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", "".join(map(_character, unicodedata.normalize("NFC", text))))
