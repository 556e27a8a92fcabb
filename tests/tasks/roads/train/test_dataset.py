import numpy as np

from streetlore.tasks.roads.config import RoadsConfig
from streetlore.tasks.roads.data.areas import read_areas
from streetlore.tasks.roads.data.sources import DataSource
from streetlore.tasks.roads.imagery.options import RasterOptions
from streetlore.tasks.roads.train.dataset import CropDataset


def test_distance_target_is_aligned_with_the_roads_of_augmented_crops(photo_path, truth_path):
    config = RoadsConfig().replace_values(
        {
            "segmenter.road_crop_probability": 1,
            "segmenter.augmentation.occlusion_count_range": (0, 0),
        }
    )
    areas = read_areas([DataSource(photo_path, truth_path)], RasterOptions(), config.dataset)

    (batch,) = CropDataset(areas, config).sample_batches(np.random.default_rng(0), progress=0.0)

    assert batch.pixels.shape == (4, 192, 192, 3)
    for pixels, valid_mask, distance_m, _ in zip(*batch, strict=True):
        brightness, is_valid = pixels[::2, ::2].mean(axis=-1), valid_mask[::2, ::2]
        road_brightness = brightness[is_valid & (distance_m < 1)]
        background_brightness = brightness[is_valid & (distance_m > 8)]
        assert np.percentile(road_brightness, 5) > background_brightness.max()
