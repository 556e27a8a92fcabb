"""The Privacy tab, on four small panoramas of noise."""

import numpy as np
import pytest
from helpers import offset_lat_lon, run_cli_error, write_photo
from pages import drag_photo_box, press_keys, wait_until_idle, wait_until_ready
from playwright.sync_api import expect

import streetlore
from streetlore.world.records import BlurBox, BlurSearch
from streetlore.world.writer import open_writer

# The mean absolute difference of adjacent pixels at the centre of an image or a canvas: a strip of
# 32 pixels has 31 pairs of 3 channels.
MEASURE_DETAIL_JS = """(source) => {
  const width = source.naturalWidth ?? source.width;
  const height = source.naturalHeight ?? source.height;
  const context = new OffscreenCanvas(32, 1).getContext("2d");
  context.drawImage(source, 0.45 * width, height / 2, 0.125 * width, height / 128, 0, 0, 32, 1);
  const { data } = context.getImageData(0, 0, 32, 1);
  const differences = data.slice(4).map((value, index) => Math.abs(value - data[index]));
  return differences.reduce((sum, difference) => sum + difference, 0) / (31 * 3);
}"""


@pytest.fixture
def world_path(tmp_path):
    """A world of the unblurred photos a, b, c and d, 9 m apart."""
    for index, name in enumerate("abcd"):
        noise = np.random.default_rng(index).integers(256, size=(128, 256, 3), dtype=np.uint8)
        write_photo(
            tmp_path / f"in/{name}.jpg", noise, lat_lon=offset_lat_lon(0, 9 * index), heading_deg=5
        )
    streetlore.world_import(tmp_path / "w", tmp_path / "in")
    return tmp_path / "w"


@pytest.fixture
def tab(page, start_server, world_path):
    """The page, showing the Privacy tab at panorama a."""
    url, process = start_server("serve", world_path)
    page.goto(f"{url}/#pano=a&tab=privacy")
    wait_until_ready(page)
    wait_until_idle(page)
    yield page
    process.kill()  # A graceful stop would race with the page's last requests.


def get_pano_id(page):
    return page.evaluate("streetlore.street.place?.id")


def list_blur_sources(world_path):
    return [panorama.blurred for panorama in streetlore.World(world_path).panoramas]


def test_box_across_the_seam_can_be_dragged_or_typed(tab, world_path):
    drag_photo_box(tab, (0.96, 0.3), (0.04, 0.5))
    expect(tab.locator(".outline.draft")).to_have_count(2)
    press_keys(tab, "b")
    for edge_name, percent in {"left": 90, "top": 60, "right": 10, "bottom": 70}.items():
        tab.fill(f"#box-{edge_name}", str(percent))
    press_keys(tab, "Enter")

    actual = [blur[2:] for blur in streetlore.World(world_path).blurs]
    np.testing.assert_allclose(actual, [(0.96, 0.3, 1.04, 0.5), (0.9, 0.6, 1.1, 0.7)], atol=0.004)
    expect(tab.locator(".outline.blurred")).to_have_count(4)


def test_draft_box_prevents_a_check_and_messages_clear_on_the_next_photo(tab, world_path):
    drag_photo_box(tab, (0.4, 0.4), (0.6, 0.6))
    press_keys(tab, "j")
    expect(tab.locator("#status")).to_contain_text("Not checked")
    assert list_blur_sources(world_path) == [None] * 4

    press_keys(tab, "b")
    expect(tab.locator("#status")).to_have_text("Blurred.")
    press_keys(tab, "j")
    expect(tab.locator("#status")).to_have_text("")
    press_keys(tab, "j", "p")
    expect(tab.locator("#review-status")).to_contain_text(
        "2 of 4: checked. No boxes are blurred here."
    )
    assert list_blur_sources(world_path) == ["review", "review", None, None]


def test_photo_that_is_still_loading_cannot_be_checked(tab, world_path):
    delayed_routes = []
    tab.route("**/photo?*", lambda route: delayed_routes.append(route))  # noqa: PLW0108
    with tab.expect_request("**/photo?pano_id=b"):
        tab.keyboard.press("j")
        tab.keyboard.press("j")
    tab.keyboard.press("j")
    expect(tab.locator("#status")).to_contain_text("wait for the photo")
    delayed_routes[0].continue_()
    wait_until_idle(tab)
    assert list_blur_sources(world_path) == ["review", None, None, None]


def test_check_can_be_undone(tab, world_path, tmp_path):
    press_keys(tab, "j", "u")
    assert get_pano_id(tab) == "a"
    press_keys(tab, "j", "j", "j", "j", "p", "u")
    assert list_blur_sources(world_path) == ["review", "review", None, "review"]
    expect(tab.locator("#review-status")).to_contain_text("3 of 4: not checked")
    assert "'c'" in run_cli_error("world", "export", world_path, tmp_path / "out")


def test_blur_from_the_command_line_updates_the_open_page(tab, world_path, tmp_path):
    sources = ("document.getElementById('photo')", "streetlore.street.canvas")
    assert all(tab.evaluate(f"() => ({MEASURE_DETAIL_JS})({source})") > 15 for source in sources)
    (tmp_path / "boxes.csv").write_text("a,90,40,170,90\n")
    streetlore.world_blur(world_path, boxes=tmp_path / "boxes.csv", detect=False)

    expect(tab.locator(".outline.blurred")).to_have_count(1, timeout=30_000)
    assert all(tab.evaluate(f"() => ({MEASURE_DETAIL_JS})({source})") < 3 for source in sources)


def test_takedowns_from_the_command_line_update_the_page_and_its_map(tab, world_path):
    streetlore.world_remove(world_path, pano="b")
    press_keys(tab, "n")
    assert get_pano_id(tab) == "c"

    streetlore.world_remove(world_path, pano="c")
    expect(tab.locator("#review-status")).to_contain_text("2 of 2", timeout=30_000)
    expect(tab.locator("#status")).to_have_text("c is taken down.")
    nodes = tab.evaluate("streetlore.chart.map.getSource('nodes').getData()")
    assert len(nodes["features"][0]["geometry"]["coordinates"]) == 2


def test_takedown_of_the_last_photo_shows_the_empty_message(tab, world_path):
    streetlore.world_remove(world_path, pano=["b", "c", "d"])
    tab.click("#remove-photo")
    tab.click("dialog >> text=for good")
    for _ in range(2):
        expect(tab.locator("#empty-message")).to_be_visible(timeout=30_000)
        expect(tab.locator("#photo")).to_be_hidden()
        press_keys(tab, "n", "j", "ArrowLeft", "2", "6")
        tab.reload()
        wait_until_ready(tab)


def test_blurring_while_zoomed_keeps_the_scroll_position(tab):
    tab.locator("#photo-zoom").fill("4")
    viewport = tab.locator("#photo-viewport")
    viewport.evaluate("(element) => element.scrollTo(1200, 500)")
    drag_photo_box(tab, (0.45, 0.45), (0.5, 0.55))
    tab.click("#blur-box")
    wait_until_idle(tab)
    expect(tab.locator(".outline.blurred")).to_be_in_viewport()
    scroll_px = viewport.evaluate("(element) => [element.scrollLeft, element.scrollTop]")
    assert scroll_px == pytest.approx([1200, 500], abs=1)


def test_photos_with_uncertain_detections_are_reviewed_first(tab, world_path):
    boxes = [
        BlurBox("c", "head", 0.25, 0.25, 0.375, 0.5),
        BlurBox("c", "plate", 0.75, 0.5, 0.875, 0.75),
    ]
    with open_writer(world_path) as writer:
        writer.content.blur_searches["c"] = BlurSearch("faces-plates", tuple(boxes))
        writer.commit()
    press_keys(tab, "j")
    assert get_pano_id(tab) == "c"
    expect(tab.locator("#uncertain-boxes button")).to_have_count(2)

    press_keys(tab, "d", "d")
    expect(tab.locator(".outline.draft")).to_be_in_viewport()
    press_keys(tab, "b")
    assert [blur[2:] for blur in streetlore.World(world_path).blurs] == [boxes[1][2:]]
    expect(tab.locator(".outline.uncertain")).to_have_count(1)
    press_keys(tab, "j")
    expect(tab.locator("#photo")).to_be_in_viewport(ratio=0.99)
