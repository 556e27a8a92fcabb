"""The links between imported photos."""

import pytest
from helpers import list_linked_pairs, offset_lat_lon, run_cli_json, write_photo

import streetlore

SYDNEY_LAT_LON = (-33.9, 151.2)


def test_untimed_photos_link_only_to_nearby_relative_neighbours(tmp_path):
    positions_m = {
        "a": (0, -10),
        "b": (0, 0),
        "c": (0, 10),
        "d": (-9, 1),
        "e": (9, 1),
        "f": (0, 99),
    }
    for name, position_m in positions_m.items():
        lat_lon = offset_lat_lon(*position_m, SYDNEY_LAT_LON)
        write_photo(tmp_path / f"photos/{name}.JPG", lat_lon=lat_lon)

    streetlore.world_import(tmp_path / "world", tmp_path / "photos")

    assert list_linked_pairs(tmp_path / "world") == {"ab", "bc", "bd", "be"}


def test_parallel_drives_are_linked_only_through_a_crossing_drive(tmp_path):
    positions_m_by_drive = {
        "a": [(0, north_m) for north_m in range(0, 101, 5)],
        "b": [(22, north_m) for north_m in range(-60, 161, 5)],
        "c": [(east_m, 52) for east_m in range(-48, 70, 5)],
    }
    for drive, positions_m in positions_m_by_drive.items():
        for index, position_m in enumerate(positions_m):
            write_photo(
                tmp_path / f"photos/{drive}/{drive}{index}.jpg",
                lat_lon=offset_lat_lon(*position_m),
                time=f"2024:05:01 09:00:{index:02d}",
            )

    streetlore.world_import(
        tmp_path / "world", tmp_path / "photos", heading="travel", link_within=20
    )

    world = streetlore.World(tmp_path / "world")
    linked_drives = {
        "".join(sorted(panorama.id[0] + neighbour_id[0]))
        for panorama in world.panoramas
        for neighbour_id in world.neighbours(panorama.id)
    }
    assert linked_drives == {"aa", "bb", "cc", "ac", "bc"}


@pytest.mark.parametrize("has_times", [True, False])
def test_coincident_photos_form_a_chain_connected_to_the_street(tmp_path, has_times):
    distances_m = [0, *[10] * 40, 20]
    for index, north_m in enumerate(distances_m):
        write_photo(
            tmp_path / f"photos/{index:02d}.jpg",
            lat_lon=offset_lat_lon(0, north_m),
            time=f"2024:07:01 08:00:{index:02d}" if has_times else None,
        )

    result = run_cli_json("world", "import", tmp_path / "world", tmp_path / "photos")

    assert result["links"] <= 2 * len(distances_m)
    graph = streetlore.World(tmp_path / "world").graph
    assert all(graph.find_shortest_path(0, node) for node in range(len(distances_m)))
