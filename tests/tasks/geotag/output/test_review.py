"""Located objects as a world's landmarks."""

import pytest
from geotag_helpers import OBJECTS_M, write_exact_sightings

import streetlore


@pytest.mark.slow
def test_landmarks_replace_those_of_the_same_class_and_area_and_are_exported(
    tmp_path, sightings_path
):
    world_path, output_path = tmp_path / "world", tmp_path / "objects.csv"
    painted_info = streetlore.world_paint(world_path, panoramas=6)
    trees_path = write_exact_sightings(tmp_path / "trees.csv", "tree")
    for table_path in (sightings_path, trees_path, sightings_path):
        streetlore.geotag_solve(table_path, out=output_path, into_world=world_path)
    assert streetlore.world_info(world_path) == painted_info | {"landmarks": 2 * len(OBJECTS_M)}

    distant_path = tmp_path / "distant.csv"
    distant_path.write_text(sightings_path.read_text().replace(",51.", ",52."))
    streetlore.geotag_solve(distant_path, out=output_path, into_world=world_path)
    assert streetlore.world_info(world_path)["landmarks"] == 3 * len(OBJECTS_M)

    streetlore.world_export(world_path, tmp_path / "release")
    streetlore.world_import(tmp_path / "copy", tmp_path / "release")
    assert streetlore.World(tmp_path / "copy").landmarks == streetlore.World(world_path).landmarks
