"""Every page's commands, site files and links."""

import pkgutil
import re

import pytest
import typer

from pitwatch.cli import build_app
from pitwatch.monitor.site.loading import parse_site
from tests.support.manual import PAGES, ROOT, blocks, commands, tokens

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def all_commands(group, *above):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from all_commands(command, *above, name)
        else:
            yield (*above, name), command


COMMANDS = dict(all_commands(typer.main.get_command(build_app())))


@each_page
def test_the_parser_takes_each_command(page):
    for arguments in commands(page):
        if arguments not in (["--help"], ["--version"]):
            name = next(name for name in COMMANDS if list(name) == arguments[: len(name)])
            COMMANDS[name].make_context(" ".join(name), arguments[len(name) :])


def test_the_reference_lists_every_command():
    listed = re.findall("`([^`]*)`", (ROOT / "docs/commands.md").read_text())
    assert {" ".join(name) for name in COMMANDS} <= set(listed)


def test_the_readme_lists_every_page():
    linked = {(ROOT / link.partition("#")[0]) for link in links(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@each_page
def test_whole_site_files_load(page, tmp_path):
    for text in blocks(page, "yaml"):
        if re.search(r"(?ms)^model:.*^cameras:", text):
            assert parse_site(text, tmp_path / "site.yaml", passwords=False).cameras


def test_the_functions_that_the_python_page_names_exist():
    table = (ROOT / "docs/python.md").read_text().partition("## The rest")[2]
    names = re.findall(r"`(\w+(?:\.\w+){2,})`", table)
    assert names
    assert all(callable(pkgutil.resolve_name(f"pitwatch.{name}")) for name in names)


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
