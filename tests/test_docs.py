# SPDX-License-Identifier: MIT
"""The recipes in the README and the manual work as written."""

import re
import shlex
from pathlib import Path

import pytest

import pinfold
from pinfold.record import METRICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_commands(cli, tmp_path):
    (tmp_path / "secret.c").write_text(blocks("README.md", "c")[0])
    (tmp_path / "secret.toml").write_text(blocks("README.md", "toml")[0])
    lines = "".join(blocks("README.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if "bin/pinfold" in line]

    assert [command[0] for command in commands] == ["run", "sweep", "plot"]
    for command in commands:
        assert cli(*command).returncode == 0
    table = pinfold.load(tmp_path / "secret-results").query("region == 'loop' and cores == 1")
    assert dict(zip(table.policy, table.retags, strict=True)) == pytest.approx(
        {"none": 0, "eager": 2000, "lazy": 0}, abs=4
    )
    assert (tmp_path / "secret.pdf").stat().st_size > 1000


def test_the_manuals_experiment(cli, tmp_path):
    (tmp_path / "e.toml").write_text(blocks("docs/commands.md", "toml")[0])
    assert cli("sweep", "e.toml", "--dry-run").stdout.endswith("policy=lru pools=16\n4 points\n")


def test_the_manuals_program_with_views(run, tmp_path):
    (tmp_path / "key.c").write_text(blocks("docs/views.md", "c")[0])
    assert run(tmp_path / "key.c").private == ["heaps", "stacks"]


def test_every_counter_is_defined():
    text = (ROOT / "docs/results.md").read_text()
    assert [name for name in METRICS if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
