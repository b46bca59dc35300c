# SPDX-License-Identifier: MIT
"""Markdown, as a real parser reads it."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from pinfold.support.markdown import escape, table

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render

MARKUP = [
    *("a|b", "a\\|b", "ends with \\", "`code`", "**bold**", "_a_", "a__b__", "~~gone~~"),
    *("<script>alert(1)</script>", "<!-- c", "&amp;", "[a](b)", "![a](b)", "<b@example.org>"),
    *("# title", "- item", "+ item", "1. item", "2) item", "> quote", "---", "$x$", "naïve"),
]


def shown(page, tag):
    """The text of each such element, which must hold no other."""
    texts = re.findall(rf"<{tag}\b[^>]*>([^<]*)</{tag}>", page)
    return [html.unescape(text).replace("\u200b", "") for text in texts]


@pytest.mark.parametrize("text", MARKUP)
def test_text_stays_text(text):
    assert shown(render(escape(text)), "p") == [text]
    page = render(table([text, "b"], [[text, "x"]]))
    assert (shown(page, "th"), shown(page, "td")) == ([text, "b"], [text, "x"])


@pytest.mark.parametrize(
    "text", ["@someone", "#12", "GH-12", "https://example.org", "www.example.org", ":+1:", ":a_b:"]
)
def test_github_finds_nothing_to_link(text):
    page = render(escape(text))
    assert text not in page
    assert shown(page, "p") == [text]


def test_a_cell_is_one_line():
    assert shown(render(table(["a"], [["1\n\n# 2\r\x1b[0m"]])), "td") == [r"1\n\n# 2\r\x1b[0m"]


def test_numbers_are_set_right_and_plain_names_are_left_alone():
    rows = [["cortex-a7", 1234567, "-2.5%"], ["my_policy.c", None, "1.02 ± 0.01"]]
    assert table(["name", "tlb_misses", "change"], rows).splitlines() == [
        "| name        | tlb_misses |      change |",
        "| ----------- | ---------: | ----------: |",
        "| cortex-a7   |  1,234,567 |       -2.5% |",
        "| my_policy.c |            | 1.02 ± 0.01 |",
    ]
    assert table(["a"], []) == "| a   |\n| --- |\n"
