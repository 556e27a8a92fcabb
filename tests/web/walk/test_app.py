"""The routes of `serve`, without a browser."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient
from helpers import write_drive

import streetlore
from streetlore.web.walk.app import create_walk_app
from streetlore.web.walk.state import ServeOptions

CLIENT_COUNT = 20
WALK_SCRIPT = """
import sys
from pathlib import Path
from fastapi.testclient import TestClient
from streetlore.web.walk.app import create_walk_app
from streetlore.web.walk.state import ServeOptions

options = ServeOptions(world_path=Path(sys.argv[1]), corpus_path=Path("corpus.jsonl"))
client = TestClient(create_walk_app(options, None), "http://127.0.0.1")
pano_id = client.get("/config").json()["initial_pano_id"]
for path in ("/graph", "/version", "/panorama", "/panorama/image"):
    client.get(path, params={"pano_id": pano_id}).raise_for_status()
print("torch" in sys.modules)
"""


def create_client(world_path, tmp_path):
    options = ServeOptions(world_path=world_path, corpus_path=tmp_path / "corpus.jsonl")
    return TestClient(create_walk_app(options, None), "http://127.0.0.1")


def test_takedown_requires_confirmation(tmp_path):
    streetlore.world_import(tmp_path / "world", write_drive(tmp_path / "photos", 3))
    client = create_client(tmp_path / "world", tmp_path)

    response = client.post("/privacy/remove", json={"pano_id": "shot_1"})

    assert response.status_code == 400
    assert "is_confirmed" in response.json()["error"]
    assert "shot_1" in streetlore.World(tmp_path / "world")


@pytest.mark.slow
def test_reference_path_is_withheld_until_the_episode_ends(town, tmp_path):
    client = create_client(town.path, tmp_path)
    stop_action = 3

    running, stopped = (
        client.post("/play/follow", json={"episode_index": 0, "actions": actions}).json()
        for actions in ([], [stop_action])
    )

    assert "reference_path" not in running
    assert stopped["reference_path"][0] == running["lon_lat"]


@pytest.mark.slow
def test_walking_does_not_import_pytorch(town, tmp_path):
    command = [sys.executable, "-c", WALK_SCRIPT, town.path]
    assert subprocess.check_output(command, cwd=tmp_path).split() == [b"False"]


@pytest.mark.slow
def test_concurrent_clients_lose_no_edit(tmp_path, start_server):
    world_path, corpus_path = tmp_path / "world", tmp_path / "corpus.jsonl"
    streetlore.world_import(world_path, write_drive(tmp_path / "photos", CLIENT_COUNT))
    url, _ = start_server("serve", world_path, "--corpus", corpus_path)

    def send_edits(index):
        pano_id, neighbour_id = f"shot_{index}", f"shot_{index - 1 if index else 1}"
        draft = {
            "pano_ids": [neighbour_id, pano_id],
            "start_heading_deg": 0,
            "end_heading_deg": 0,
            "directions": f"Route {index}",
            "description": "Here",
            "target_angles_deg": {pano_id: [0, 0]},
        }
        with httpx.Client(base_url=url, timeout=120) as client:
            responses = [
                client.post(
                    "/privacy/blur", json={"pano_id": pano_id, "box": [0.1, 0.1, 0.5, 0.5]}
                ),
                client.get("/panorama/image", params={"pano_id": neighbour_id}),
                client.post("/privacy/check", json={"pano_id": pano_id}),
                client.post("/corpus", json=draft),
            ]
        return [response.text for response in responses if not response.is_success]

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        assert list(pool.map(send_edits, range(CLIENT_COUNT))) == [[]] * CLIENT_COUNT

    records = [json.loads(line) for line in corpus_path.read_text().splitlines()]
    assert len({record["route_id"] for record in records}) == CLIENT_COUNT
    assert len({record["navigation_text"] for record in records}) == CLIENT_COUNT
    assert httpx.get(f"{url}/privacy?pano_id=shot_0").json()["checked_count"] == CLIENT_COUNT
    for panorama in streetlore.World(world_path).panoramas:
        assert panorama.blurred
        assert panorama.image != panorama.origin
