"""Fixtures that run a server in a subprocess, and open its page in headless Chromium."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM_FLAGS = [
    # No host name resolves, so not even a web worker can reach another machine.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",
]
LOCAL_URL_PATTERN = re.compile(r"(blob:)?http://127\.0\.0\.1:|data:")
TIMEOUT_MS = 60_000
SCREENSHOT_DELAY_MS = 1500  # For the map's tiles and the high-resolution panorama.


@pytest.fixture(scope="session")
def browser(browser_path):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser_path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A page of 1280x720 pixels. The test fails if it throws or requests another host."""
    errors = []

    def record_external_request(request):
        if not LOCAL_URL_PATTERN.match(request.url):
            errors.append(request.url)

    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        new_page = context.new_page()
        new_page.set_default_timeout(TIMEOUT_MS)
        new_page.on("pageerror", lambda error: errors.append(error.stack))
        new_page.on("request", record_external_request)
        yield new_page
        assert errors == []


@pytest.fixture
def save_screenshot(page, request):
    """A function that saves a named screenshot, if STREETLORE_SCREENSHOTS names a directory."""

    def save_named_screenshot(name):
        if directory := os.environ.get("STREETLORE_SCREENSHOTS"):
            page.wait_for_timeout(SCREENSHOT_DELAY_MS)
            page.screenshot(path=Path(directory) / f"{name}-{request.node.name[-20:]}.png")

    return save_named_screenshot


@pytest.fixture(scope="module")
def start_server():
    """A function that runs a serving command on a free port, and returns its URL and process."""
    processes = []

    def start_process(*arguments):
        command = [sys.executable, "-m", "streetlore", *map(str, arguments), "--port", "0"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        processes.append(process)
        log_lines = []
        for line in process.stderr:
            if match := re.search(r"Open (http://\S+)/", line):
                return match[1], process
            log_lines.append(line)
        raise AssertionError("".join(log_lines))

    yield start_process
    for process in processes:
        process.kill()
        assert "Traceback" not in process.communicate()[1]
