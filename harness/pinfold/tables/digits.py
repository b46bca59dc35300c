# SPDX-License-Identifier: MIT
"""How many digits of its numbers a table prints."""

import math

import pandas as pd

from pinfold.selection import MARGIN, VALUE, Selection
from pinfold.spec.counters import METRICS

# The significant digits of a program's own numbers: as they are, and at least for a mean.
_DIGITS = 6
_MEAN_DIGITS = 4
# Beyond these, numbers get exponents.
_MAX_DECIMALS = 10
_LARGEST = 1e15


def _decimals(numbers: "pd.Series[float]", digits: int) -> int:
    """Return how many decimals give the smallest of the numbers so many significant digits."""
    sizes = numbers.abs()[numbers.abs() > 0]
    return max(0, digits - 1 - math.floor(math.log10(sizes.min()))) if len(sizes) else 0


def number_format(selection: Selection) -> str:
    """Return one format for the whole table, so that the points line up."""
    values = selection.rows[VALUE].dropna()
    margins = selection.rows[MARGIN].dropna() if selection.seeds else values[:0]
    if selection.percent:
        decimals = 1
    elif selection.normalised:
        decimals = max(3, _decimals(values, 2))
    elif selection.metric in METRICS:
        decimals = int((margins > 0).any() and (values[values > 0] < 1000).any())
    else:
        decimals = _decimals(values, _DIGITS)
        if margins.any():
            decimals = min(decimals, max(_decimals(values, _MEAN_DIGITS), _decimals(margins, 1)))
        numbers = [*values, *margins]
        # Zeros at the end of every number say nothing.
        exact = (n for n in range(decimals) if all(round(each, n) == each for each in numbers))
        decimals = next(exact, decimals)
    plain = decimals <= _MAX_DECIMALS and values.abs().max() < _LARGEST
    return f"z,.{decimals}f" if plain else f"z.{(_MEAN_DIGITS if margins.any() else _DIGITS) - 1}e"


def in_full(number: float) -> int | float:
    """Return a whole number as an int. Either type then prints with all its digits."""
    return int(number) if abs(number) < 2**63 and number == int(number) else number
