"""Each tab of the page, in a painted town and on real photos."""

import io
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import httpx
import numpy as np
import pytest
from helpers import WGS84, offset_lat_lon
from pages import drag_mouse, drag_photo_box, press_keys, wait_until_idle, wait_until_ready
from PIL import Image
from playwright.sync_api import expect

import streetlore
from streetlore.world.writer import open_writer

MARKUP = "<img src=x onerror=alert(1)>"  # The page must display it as text.
COURIER_ACTION_KEYS = ["ArrowUp", "ArrowLeft", "Shift+ArrowLeft", "ArrowRight", "Shift+ArrowRight"]
MAX_UPDATES = 2  # The tests need runs that load, not good ones.
METRES_PER_DEGREE = 111_195


@dataclass(frozen=True)
class Site:
    """A server at `url`, whose world, runs and other files are in `directory`."""

    url: str
    directory: Path
    is_painted: bool
    goal_radius_m: float

    @property
    def world(self):
        return streetlore.World(self.directory / "world")


def solve_two_objects(directory):
    """Store a tree and a bench in the world in `directory`, from its first three panoramas."""
    cameras = streetlore.World(directory / "world").panoramas[:3]
    rows = ["lat,lon,bearing,depth,elevation,class,image"]
    for class_name, offset_m in (("tree", (7, 6)), ("bench", (-7, -6))):
        lat, lon = offset_lat_lon(*offset_m, (cameras[1].lat, cameras[1].lon))
        for camera in cameras:
            bearing_deg, _, range_m = WGS84.inv(camera.lon, camera.lat, lon, lat)
            values = (camera.lat, camera.lon, bearing_deg % 360, range_m, 0, class_name, camera.id)
            rows.append(",".join(map(str, values)))
    (directory / "sightings.csv").write_text("\n".join(rows))
    return streetlore.geotag_solve(
        directory / "sightings.csv", out=directory / "objects.csv", into_world=directory / "world"
    )


def write_route_and_path(world, routes_path, paths_path):
    """Write a route of two steps in `world`, and a path that stops at its start."""
    pano_ids = [world.panoramas[node].id for node in world.graph.find_shortest_path(0, 2)]
    route = {
        "route_id": 7,
        "navigation_text": MARKUP,
        "route_panoids": pano_ids,
        "start_heading": world.neighbours(pano_ids[0])[pano_ids[1]],
    }
    routes_path.write_text(json.dumps(route))
    paths_path.write_text(json.dumps({"id": 7, "path": pano_ids[:1]}))


@pytest.fixture(scope="module", params=["town", "lyon"])
def site(request, tmp_path_factory, start_server):
    directory, is_painted = tmp_path_factory.mktemp("site"), request.param == "town"
    world_path = shutil.copytree(request.getfixturevalue(request.param).path, directory / "world")
    with open_writer(world_path) as writer:
        panoramas = writer.content.panoramas
        writer.content.panoramas = [panorama._replace(credit=MARKUP) for panorama in panoramas]
        writer.commit()
    routes_path, paths_path = directory / "routes.jsonl", directory / "paths.jsonl"
    write_route_and_path(streetlore.World(world_path), routes_path, paths_path)

    goal_radius_m = 20 if is_painted else 3
    run_paths = [directory / "courier", directory / "follow"]
    streetlore.courier_train(
        world_path, out=run_paths[0], goal_radius=goal_radius_m, max_updates=MAX_UPDATES
    )
    options = {"augment": False, "max_updates": MAX_UPDATES}
    streetlore.follow_train(world_path, routes_path, out=run_paths[1], features="none", **options)
    if is_painted:  # On photos, the page uses OWL-ViT.
        examples_path = directory / "examples.jsonl"
        run_paths.append(directory / "locate")
        streetlore.locate_generate(world_path, out=examples_path, examples=10)
        streetlore.locate_train(world_path, examples_path, out=run_paths[2], **options)
    solve_two_objects(directory)

    arguments = ["--model", *run_paths, "--routes", routes_path, "--paths", paths_path]
    url, _ = start_server("serve", world_path, *arguments, "--corpus", directory / "corpus.jsonl")
    return Site(url, directory, is_painted, goal_radius_m)


def open_tab(page, site, tab_name):
    """Open `tab_name` of `site` at its first panorama, facing the second."""
    first, second = site.world.panoramas[:2]
    heading_deg = site.world.neighbours(first.id).get(second.id, 0)
    page.goto(f"{site.url}/#pano={first.id}&heading={heading_deg}&tab={tab_name}")
    wait_until_ready(page)
    wait_until_idle(page)


def read_metrics(page, list_id):
    """Return the numbers in the description list `list_id`, by their displayed names."""
    names, values = (page.locator(f"#{list_id} {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(names, map(float, values), strict=True))


def project_to_viewport_px(page, lon, lat):
    """Return the (x, y) at which the map of `page` displays `lon` and `lat`."""
    bounds = page.locator("#map").bounding_box()
    point = page.evaluate("(lonLat) => streetlore.chart.map.project(lonLat)", [lon, lat])
    return bounds["x"] + point["x"], bounds["y"] + point["y"]


def capture_viewer(page):
    return Image.open(io.BytesIO(page.locator("#viewer").screenshot())).convert("RGB")


def measure_detail(site, pano_id):
    """Return the spread of horizontal differences at the centre of the served image `pano_id`."""
    response = httpx.get(f"{site.url}/panorama/image", params={"pano_id": pano_id}, timeout=60)
    luminance = np.array(Image.open(io.BytesIO(response.content)).convert("L"), float)
    return np.diff(luminance[440:580, 860:1180]).std()


def test_walk_tab_restores_its_view_from_the_hash_and_matches_world_view(
    page, site, save_screenshot
):
    open_tab(page, site, "walk")
    _, second, third = site.world.panoramas[:3]
    expect(page.locator("#caption")).to_contain_text(MARKUP)
    press_keys(page, "ArrowUp", "ArrowRight")
    heading_deg = page.evaluate("streetlore.street.heading")
    page.wait_for_url(f"**pano={second.id}&heading={heading_deg:.1f}&**")
    page.reload()
    wait_until_ready(page)
    assert page.evaluate("streetlore.street.heading") == pytest.approx(heading_deg, abs=0.1)

    actual = capture_viewer(page)
    size_px, view_path = (actual.width // 8, actual.height // 8), site.directory / "view.png"
    streetlore.world_view(
        site.world.path, pano=second.id, heading=heading_deg, fov=90, size=size_px, out=view_path
    )
    errors = np.array(actual.resize(size_px), float) - np.array(Image.open(view_path))
    assert abs(errors).mean() < 11
    save_screenshot("walk")

    page.evaluate("streetlore.chart.map.setZoom(19)")
    page.mouse.click(*project_to_viewport_px(page, third.lon, third.lat))
    expect(page.locator("#caption")).to_contain_text(third.id)


def test_play_tab_scores_match_the_environments(page, site, save_screenshot):
    open_tab(page, site, "play")
    settings = {"goal_radius_m": site.goal_radius_m, "observations": ["goal"]}
    envs = gymnasium.make_vec("streetlore/Courier-v0", 1, world=site.world, **settings)
    envs.reset(seed=0)
    expected_reward, is_goal_reached = 0, False
    while not is_goal_reached:
        actions = envs.oracle_actions()
        press_keys(page, COURIER_ACTION_KEYS[actions[0]])
        _, rewards, _, _, info = envs.step(actions)
        expected_reward += rewards[0]
        is_goal_reached = info["goals_reached"][0] > 0
    scores = read_metrics(page, "game-scores")
    assert scores["reward"] == pytest.approx(expected_reward, abs=0.05)
    assert scores["spl"] == 1
    save_screenshot("courier")

    page.select_option("#game-task", "follow")
    page.click("#start-game")
    expect(page.locator("#game-text")).to_have_text(MARKUP)
    press_keys(page, "ArrowUp", "ArrowUp", "s")
    assert read_metrics(page, "game-scores")["tc"] == 1
    save_screenshot("directions")


def test_replay_tab_shows_each_sources_action_probabilities(page, site, save_screenshot):
    open_tab(page, site, "replay")
    press_keys(page, "ArrowRight", "ArrowRight")
    assert read_metrics(page, "replay-scores")["step"] == 2
    save_screenshot("replay")

    replay = httpx.get(f"{site.url}/replay/courier?episode_index=0", timeout=60).json()
    distribution = replay["steps"][2]["position_distribution"]
    assert 0 < sum(probability for *_, probability in distribution) < 1.001
    for step in replay["steps"]:
        assert replay["reference_paths"][step["reference_path_index"]][-1] == step["goal_lon_lat"]

    link_count = len(site.world.neighbours(site.world.panoramas[0].id))
    for source, action_count in {"courier": 5, "follow": link_count + 1, "paths": 0}.items():
        page.select_option("#replay-source", source)
        page.click("#load-episode")
        wait_until_idle(page)
        probabilities = page.locator("meter").evaluate_all("(bars) => bars.map((bar) => bar.value)")
        assert len(probabilities) == action_count
        assert sum(probabilities) == pytest.approx(min(action_count, 1), abs=0.01)
    assert read_metrics(page, "replay-scores")["tc"] == 0


def test_locate_tab_centres_the_view_on_the_heatmaps_mode(page, site, save_screenshot):
    if site.is_painted:
        sentence = "the nearest street lamp"
        options = {"pano": site.world.panoramas[0].id, "model": site.directory / "locate"}
        result = streetlore.locate_ask(site.world.path, sentence, out=None, **options)
        expected_bearing_deg = result["bearing_deg"]
    else:
        sentence = "the traffic light above the road"
        expected_bearing_deg = 118  # Labelled by a model, from the photo.

    open_tab(page, site, "locate")
    page.fill("#sentence", sentence)
    press_keys(page, "Enter")

    actual_bearing_deg = read_metrics(page, "locate-result")["bearing deg"]
    assert actual_bearing_deg == pytest.approx(expected_bearing_deg, abs=3)
    screenshot = capture_viewer(page)
    red, _, blue = screenshot.getpixel((screenshot.width // 2, screenshot.height // 2))
    assert red > blue + 60
    save_screenshot("locate")


def test_geotags_tab_edits_are_exported_and_survive_another_solve(page, site, save_screenshot):
    open_tab(page, site, "geotags")
    expect(page.locator("#crops img")).to_have_count(3)
    page.wait_for_function("() => document.querySelector('#crops img').naturalWidth")
    save_screenshot("geotags")

    rejected_class = page.inner_text("#object-summary b")
    press_keys(page, "k")
    (landmark,) = site.world.landmarks
    x_px, y_px = project_to_viewport_px(page, landmark.lon, landmark.lat)
    marker_y_px = y_px - 15  # The marker's body is above its position.
    drag_mouse(page, (x_px, marker_y_px), (x_px + 20, marker_y_px))
    press_keys(page, "Shift+ArrowUp", "j")
    with page.expect_download() as download:
        page.click("text=GeoJSON")

    (feature,) = json.loads(download.value.path().read_text())["features"]
    lon, lat = feature["geometry"]["coordinates"]
    assert feature["properties"]["class"] == landmark.kind != rejected_class
    assert lon > landmark.lon + 1e-6
    assert (lat - landmark.lat) * METRES_PER_DEGREE == pytest.approx(0.25, abs=0.1)

    assert solve_two_objects(site.directory)["objects"] == 1
    (solved_landmark,) = site.world.landmarks
    assert (solved_landmark.kind, round(solved_landmark.lon, 7)) == (landmark.kind, lon)


def test_write_tab_saves_a_record_that_follow_and_locate_read(page, site, save_screenshot):
    open_tab(page, site, "write")
    press_keys(page, "b", "ArrowUp", "ArrowUp", "ArrowRight", "PageUp", "m")
    page.fill("#directions", f"Go two steps. {MARKUP}")
    page.fill("#description", "On the wall")
    save_screenshot("write")
    bearing_deg = page.evaluate("streetlore.street.heading")
    page.click("text=Save the route")
    expect(page.locator("#status")).to_contain_text("Saved as route 0")

    corpus_path, answers_path = site.directory / "corpus.jsonl", site.directory / "answers.jsonl"
    record = json.loads(corpus_path.read_text())
    panorama = site.world[record["main_pano"]]
    answer = {
        "id": 0,
        "path": record["route_panoids"],
        "pano": panorama.id,
        "x": (bearing_deg - panorama.heading_deg + 180) % 360 / 360,
        "y": (90 - 10) / 180,  # Page Up tilts by 10 degrees.
    }
    answers_path.write_text(json.dumps(answer))
    assert len(record["route_panoids"]) == 3
    assert streetlore.follow_score(site.world.path, corpus_path, answers_path)["tc"] == 1
    assert streetlore.locate_score(corpus_path, answers_path)["mean_px"] < 1


def test_privacy_tab_blurs_checks_and_takes_down(page, site, save_screenshot):
    """This removes a panorama from the shared `site`, so it must be the last test."""
    open_tab(page, site, "privacy")
    first_id, second_id = (panorama.id for panorama in site.world.panoramas[:2])
    if not site.is_painted:
        original_detail = measure_detail(site, first_id)
        drag_photo_box(page, (0.4, 0.4), (0.6, 0.6))
        page.click("#blur-box")
        wait_until_idle(page)
        assert measure_detail(site, first_id) < original_detail / 4
        assert site.world[first_id].blurred is None  # A box does not approve a photo for export.
    save_screenshot("privacy")

    press_keys(page, "j")
    assert site.is_painted or site.world[first_id].blurred == "review"
    expect(page.locator("#review-status")).to_contain_text("1 checked in all")

    assert measure_detail(site, second_id)  # The server has now cached this image.
    for button_text, should_take_down in (("Keep it", False), ("for good", True)):
        page.click("#remove-photo")
        page.click(f"dialog >> text={button_text}")
        page.wait_for_timeout(100)  # The dialog's close event is asynchronous.
        wait_until_idle(page)
        assert site.world.is_taken_down(second_id) == should_take_down
    query = {"pano_id": second_id, "bearing_deg": 0, "elevation_deg": 0}
    for path in ("/panorama/image", "/privacy/photo", "/geotag/crop"):
        assert "taken down" in httpx.get(site.url + path, params=query).json()["error"]
    assert second_id.encode() not in (site.world.path / "review.sqlite").read_bytes()
