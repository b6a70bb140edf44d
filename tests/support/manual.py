"""The manual's code blocks and commands."""

import re
import shlex
import textwrap
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    """An indented block has the language ""."""
    code = (token for token in tokens(page) if token.type in ("fence", "code_block"))
    return [textwrap.dedent(token.content) for token in code if token.info in languages]


def commands(page):
    """The arguments of each `pitwatch` command. A synopsis's optional parts are left out."""
    text = "\n".join(blocks(page, "sh", "")).replace("\\\n", " ")
    lines = re.findall(r"(?m)^(?:.* -m )?pitwatch (.*)", text)
    return [shlex.split(re.sub(r" \[[^]]*\]", "", line), comments=True) for line in lines]
