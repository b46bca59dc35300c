# SPDX-License-Identifier: MIT
"""The manual's tables of costs are those of the stored results."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if "<!-- end -->" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_tables_are_what_the_code_gives(page, tmp_path):
    filled = runpy.run_path(str(ROOT / "scripts/write_tables.py"))["filled"]
    spoilt = tmp_path / page.name
    spoilt.write_text(page.read_text().replace("<!-- end -->", "stale\n<!-- end -->"))

    assert filled(page) == page.read_text(), "run scripts/write_tables.py"
    assert "stale\n<!-- end -->" not in filled(spoilt)
