"""A real browser, and the command's own server."""

import contextlib
import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

_QUIET = "--disable-background-networking", "--disable-component-update", "--disable-quic"


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "this test needs Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextlib.contextmanager
def tab(browser, address):
    """It fails on a script's error, or a request to anywhere else."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    own = address.rpartition("/")[0], "data:"
    page.on("request", lambda one: one.url.startswith(own) or faults.append(one.url))
    page.goto(address)
    yield page
    page.close()
    assert faults == []


@contextlib.contextmanager
def serving(*arguments):
    """The process of ``affectjax code``, and its address."""
    line = [sys.executable, "-m", "affectjax", "code", "--no-browser", *map(os.fspath, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def wait_for_frame(page, number):
    page.wait_for_selector(f"#face[data-frame='{number}']")


def wait_for_text(page, selector, text):
    page.locator(selector, has_text=text).wait_for()


def answer(page, text):
    page.wait_for_selector("#question[open]")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
