"""Deep copies and pickles of a world, and of the objects that render it."""

import copy
import pickle
import shutil

import numpy as np
import pytest

import streetlore


def load_pickle(content):
    return pickle.loads(content)  # noqa: S301


@pytest.mark.parametrize(
    "make_copy", [copy.deepcopy, lambda value: load_pickle(pickle.dumps(value))]
)
def test_copies_of_used_objects_render_the_same_pixels(town_pictures, make_copy):
    world = town_pictures.world
    pictures = streetlore.Pictures(world, blurred=True)
    viewer = streetlore.Viewer(pictures, streetlore.Lens(16, 16), pitch_deg=20)
    pano_id, poses = world.panoramas[3].id, (np.array([3, 4]), np.array([10.0, 200]))
    expected_views, expected_picture = viewer.views(*poses), pictures.picture(pano_id, 256)

    world_copy, pictures_copy, viewer_copy = make_copy((world, pictures, viewer))

    assert pictures_copy.world.fingerprint == world.fingerprint
    assert (world_copy.panoramas, world_copy.links) == (world.panoramas, world.links)
    np.testing.assert_array_equal(pictures_copy.picture(pano_id, 256), expected_picture)
    np.testing.assert_array_equal(viewer_copy.views(*poses), expected_views)


def test_neither_a_copy_nor_a_pickle_shows_a_panorama_that_is_taken_down(town_pictures):
    world = town_pictures.world
    viewer = streetlore.Viewer(town_pictures, streetlore.Lens(16, 16))
    viewer.views(np.array([3]), np.zeros(1))
    viewer_copy, pickled = copy.deepcopy(viewer), pickle.dumps(viewer)

    streetlore.world_remove(world.path, pano=world.panoramas[3].id, yes=True)

    assert world.panoramas[3].id.encode() not in pickled
    with pytest.raises(streetlore.InputError, match="was taken down"):
        viewer_copy.views(np.array([3]), np.zeros(1))
    with pytest.raises(streetlore.InputError, match="a takedown or an import has changed it"):
        load_pickle(pickled)


def test_loading_the_pickle_of_a_deleted_world_raises(town_pictures):
    pickled = pickle.dumps(town_pictures.world)
    shutil.rmtree(town_pictures.world.path)
    with pytest.raises(streetlore.InputError, match="no such world"):
        load_pickle(pickled)
