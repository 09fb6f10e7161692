"""Pages in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


def program(name):
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@contextmanager
def watched_page(browser, file, **options):
    """The page must log nothing, and request no file but this one."""
    page, complaints = browser.new_page(**options), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda asked: asked.url == file.as_uri() or complaints.append(asked.url))
    yield page
    page.close()
    assert complaints == []


def leave_and_go_back(page):
    """The page is loaded anew, and the browser puts back what its controls held."""
    page.goto("about:blank")
    page.go_back()
