"""A monitor with its page, accounts to log in with, and a browser to look with."""

import re
import shutil
from contextlib import contextmanager

import httpx2
import pytest

from pitwatch.web.accounts import ROLES, Accounts
from tests.support.rtsp import wait_for

PASSWORD = "a long passphrase"

_QUIET_CHROMIUM = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


def add_accounts(state):
    """A person named after each role. Returns a token for each role."""
    accounts = Accounts(state)
    for role in ROLES:
        accounts.add(role, role, PASSWORD)
    return {role: accounts.add_program(f"{role} program", role) for role in ROLES}


def page_address(log_path):
    """Where a `watch` or `hub` that prints to `log_path` last said that its page is."""
    found = wait_for(lambda: re.findall(r"is at (http\S+\d)", log_path.read_text()), 90, "the page")
    return found[-1]


def client(address, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.Client(base_url=address, headers=headers, timeout=90, trust_env=False, **options)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM) as browser,
    ):
        yield browser


@contextmanager
def opened(address, **options):
    """A page that must raise no script error, break no policy and ask nothing of another host."""
    from playwright.sync_api import expect

    problems = []
    expect.set_options(timeout=60_000)
    with chromium() as browser, browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        page.on(
            "request", lambda one: one.url.startswith((address, "data:")) or problems.append(one)
        )
        page.goto(address)
        try:
            yield page
        finally:
            assert not problems


def log_in(page, name):
    page.get_by_role("button", name="Log in").first.click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill(name)
    dialog.get_by_label("Password").fill(PASSWORD)
    dialog.get_by_role("button", name="Log in").click()
    dialog.wait_for(state="detached")
