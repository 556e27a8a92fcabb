"""Driving the page of `serve` in a browser."""

_MAX_JOB_CHAIN_LENGTH = 3  # A job may enqueue another.


def wait_until_ready(page):
    """Wait until the script of `page` has started and defined `window.streetlore`."""
    page.wait_for_function("() => window.streetlore")


def wait_until_idle(page):
    """Wait until the job queue of `page` is empty, and assert that it shows no error."""
    for _ in range(_MAX_JOB_CHAIN_LENGTH):
        page.evaluate("streetlore.idle()")
    assert "error" not in (page.get_attribute("#status", "class") or ""), page.inner_text("#status")


def press_keys(page, *keys):
    """Press each of `keys` on `page`, waiting for its jobs to finish."""
    for key in keys:
        page.keyboard.press(key)
        wait_until_idle(page)


def drag_mouse(page, start_px, end_px):
    """Drag the mouse on `page` from `start_px` to `end_px`, each (x, y) in the viewport."""
    page.mouse.move(*start_px)
    page.mouse.down()
    page.mouse.move(*end_px, steps=4)
    page.mouse.up()


def drag_photo_box(page, start, end):
    """Drag a box in the Privacy tab of `page` from `start` to `end`, in fractions of the photo."""
    bounds = page.locator("#photo").bounding_box()
    start_px, end_px = (
        (bounds["x"] + x * bounds["width"], bounds["y"] + y * bounds["height"])
        for x, y in (start, end)
    )
    drag_mouse(page, start_px, end_px)
