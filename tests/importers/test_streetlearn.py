"""Importing a graph with images, in each of StreetLearn's formats."""

import struct
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from helpers import (
    list_linked_pairs,
    make_straight_world,
    offset_lat_lon,
    run_cli_error,
    run_cli_json,
    snapshot_directory,
)
from importer_inputs import (
    GREY_STEP,
    NODE_IDS,
    NODE_SPACING_M,
    encode_node_image,
    write_text_release,
)
from PIL import Image

import streetlore

ID_PAIRS = [pair for edge in pairwise(NODE_IDS) for pair in (edge, edge[::-1])]
# Protocol Buffers wire types.
FIXED_64_BIT = 1
LENGTH_DELIMITED = 2


def encode_varint(number):
    if number < 128:
        return bytes([number])
    return bytes([number & 127 | 128]) + encode_varint(number >> 7)


def encode_field(field_number, value):
    """Return one field in the Protocol Buffers wire format, without using the library."""
    if isinstance(value, float):
        return encode_varint(field_number << 3 | FIXED_64_BIT) + struct.pack("<d", value)
    content = value.encode() if isinstance(value, str) else value
    tag = encode_varint(field_number << 3 | LENGTH_DELIMITED)
    return tag + encode_varint(len(content)) + content


def write_leveldb_release(directory):
    plyvel = pytest.importorskip("plyvel")
    database = plyvel.DB(str(directory), create_if_missing=True)
    graph_message = b""
    for node, pano_id in enumerate(NODE_IDS):
        lat, lon = offset_lat_lon(0, NODE_SPACING_M * node)
        pano_message = (
            encode_field(1, pano_id)
            + encode_field(3, "Broadway")
            + encode_field(9, encode_field(1, lat) + encode_field(2, lon))
            + encode_field(13, -90.0)
            + encode_field(14, "2018-06")
        )
        neighbour_ids = [target_id for source_id, target_id in ID_PAIRS if source_id == pano_id]
        connection_message = encode_field(1, pano_id) + b"".join(
            encode_field(3, neighbour_id) for neighbour_id in [*neighbour_ids, "taken_down"]
        )
        graph_message += encode_field(5, pano_message) + encode_field(3, connection_message)
        database.put(pano_id.encode(), pano_message + encode_field(16, encode_node_image(node)))
    database.compact_range()  # The images go to table files, and the graph stays in the log.
    database.put(b"panos_connectivity", graph_message)
    database.close()
    return directory


def write_tsv_release(directory):
    image_directory = directory / "jpegs_town_2021"
    image_directory.mkdir(parents=True)
    node_rows = ["pano_date\tpano_id\tcoords.lng\tcoords.lat\theading_deg\tpitch_deg"]
    for node, pano_id in enumerate(NODE_IDS):
        (image_directory / f"{pano_id}.jpg").write_bytes(encode_node_image(node))
        lat, lon = offset_lat_lon(0, NODE_SPACING_M * node)
        node_rows.append(f"2018-06\t{pano_id}\t{lon}\t{lat}\t-90.0\t1.5")
    link_rows = ["pano_id\tneighbor", *map("\t".join, ID_PAIRS)]
    (directory / "town_metadata_nodes.tsv").write_text("\n".join(node_rows))
    (directory / "town_metadata_links.tsv").write_text("\n".join(link_rows))
    return directory


def write_tsv_image_directory(directory):
    """Write a TSV release in `directory`, and return its JPEG directory as the source."""
    return write_tsv_release(directory) / "jpegs_town_2021"


def write_plain_images(directory):
    """Write only an image for each id. Without a graph beside it, a panorama must be 2:1."""
    directory.mkdir()
    for node, pano_id in enumerate(NODE_IDS):
        Image.new("RGB", (64, 32), (GREY_STEP * node,) * 3).save(directory / f"{pano_id}.jpg")
    return directory


def decode_node_indices(world_path):
    """Return the node index that the grey level of each image in `world_path` encodes."""
    images = streetlore.Pictures(streetlore.World(world_path))
    return [round(images.picture(pano_id, 16).mean() / GREY_STEP) for pano_id in NODE_IDS]


@pytest.mark.parametrize(
    "write_source",
    [write_leveldb_release, write_tsv_release, write_text_release, write_tsv_image_directory],
)
def test_each_format_imports_the_same_world_and_is_not_modified(tmp_path, write_source):
    world_path, source_path = tmp_path / "world", write_source(tmp_path / "source")
    source_snapshot = snapshot_directory(tmp_path / "source")

    first_result = run_cli_json("world", "import", world_path, source_path)
    second_result = run_cli_json("world", "import", world_path, source_path)

    assert snapshot_directory(tmp_path / "source") == source_snapshot
    assert (first_result["imported"], first_result["unblurred"]) == (5, 5)
    assert second_result["imported"] == 0
    assert first_result["fingerprint"] == second_result["fingerprint"]
    assert decode_node_indices(world_path) == list(range(5))
    world = streetlore.World(world_path)
    panorama = world["n2"]
    assert (panorama.credit, panorama.licence) == (None, None)  # The ids are not Street View's.
    assert world.neighbours("n2") == pytest.approx({"n1": 180, "n3": 0}, abs=1e-6)
    expected_lat, _ = offset_lat_lon(0, 2 * NODE_SPACING_M)
    assert (panorama.heading_deg, panorama.lat) == pytest.approx((270, expected_lat))


def test_user_images_beside_a_graph_count_as_unblurred(tmp_path):
    source_path = write_text_release(tmp_path, "my_photos")

    assert run_cli_json("world", "import", tmp_path / "world", source_path)["unblurred"] == 5


@pytest.mark.slow
@pytest.mark.parametrize("write_source", [write_leveldb_release, write_plain_images])
def test_images_attach_to_an_existing_graph_and_restrict_agents_to_their_nodes(
    tmp_path, write_source
):
    graph_world = make_straight_world(tmp_path, 8)

    result = run_cli_json("world", "import", graph_world.path, write_source(tmp_path / "source"))

    assert result["photos"] == 5
    assert streetlore.World(graph_world.path).links == graph_world.links
    assert decode_node_indices(graph_world.path) == list(range(5))
    envs = gymnasium.make_vec("streetlore/Courier-v0", 8, world=graph_world.path, goal_radius_m=5)
    envs.reset(seed=0)
    for _ in range(9):
        *_, info = envs.step(np.zeros(8, int))
        assert info["node"].max() <= 4


def test_reimport_does_not_restore_a_taken_down_node(tmp_path):
    command = ("world", "import", tmp_path / "world", write_text_release(tmp_path))
    run_cli_json(*command)
    run_cli_json("world", "remove", tmp_path / "world", "--pano", "n2")

    result = run_cli_json(*command)

    assert {"file": "n2", "reason": "it was taken down from this world"} in result["skipped"]
    assert list_linked_pairs(tmp_path / "world") == {"n0n1", "n1n3", "n3n4"}


def test_id_with_parent_references_writes_nothing_outside_the_world(tmp_path):
    source_path = write_text_release(tmp_path / "source")
    for table_path in (source_path / "nodes.txt", source_path / "links.txt"):
        table_path.write_text(table_path.read_text().replace("n4", "../../../escaped"))
    world_path = tmp_path / "outer/inner/world"
    run_cli_json("world", "import", world_path, source_path)
    boxes_path = tmp_path / "boxes.csv"
    boxes_path.write_text("".join(f"{pano_id},0,0,0,0\n" for pano_id in NODE_IDS[:4]))
    streetlore.world_blur(world_path, boxes=boxes_path, detect=False)

    message = run_cli_error(
        "world", "export", world_path, world_path.with_name("export"), "--form", "streetlearn"
    )

    assert "is not a valid file name" in message
    assert not list(tmp_path.rglob("escaped*"))
    assert list(world_path.parent.iterdir()) == [world_path]
