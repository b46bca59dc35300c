# SPDX-License-Identifier: MIT
"""The manual's tables of costs are those of the stored results."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("mechanism", ["view", "compartment", "variant"])
def test_a_page_of_costs_has_the_stored_figures(mechanism):
    filled = runpy.run_path(str(ROOT / "scripts/write_tables.py"))["filled"]
    page = (ROOT / f"docs/{mechanism}-costs.md").read_text()

    assert filled(page) == page, "run scripts/write_tables.py"
    assert filled(page.replace("%", "0%")) != page.replace("%", "0%")
