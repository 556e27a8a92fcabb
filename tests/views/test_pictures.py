import numpy as np
import pytest

import streetlore


@pytest.mark.slow
def test_blurring_a_painted_world_changes_only_its_cars(town):
    pictures, blurred_pictures = streetlore.Pictures(town), streetlore.Pictures(town, blurred=True)
    car_ids = [scene_object.id for scene_object in town.objects if scene_object.kind == "car"]

    def compute_car_mask(pano_id, width_px):
        return np.isin(pictures.truth(pano_id, width_px).objects, car_ids)

    pano_ids = [panorama.id for panorama in town.panoramas[:20]]
    pano_id = max(pano_ids, key=lambda pano_id: compute_car_mask(pano_id, 128).sum())
    is_car = compute_car_mask(pano_id, 512)

    is_changed = (pictures.picture(pano_id, 512) != blurred_pictures.picture(pano_id, 512)).any(-1)

    assert is_changed[is_car].mean() > 0.9
    assert not is_changed[:, ~is_car.any(axis=0)].any()
