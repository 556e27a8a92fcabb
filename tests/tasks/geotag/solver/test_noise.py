"""The estimated noise model, against the errors that were put into the rays."""

import numpy as np
import pytest

from streetlore.tasks.geotag.solver.noise import NoiseModel
from streetlore.tasks.geotag.solver.records import (
    OBJECT_DTYPE,
    RANGE_BIN_COUNT,
    RAY_DTYPE,
    CameraIndex,
)


def test_fit_recovers_the_scale_and_deviation_of_depth_errors():
    ray_count, range_m, depth_scale, log_depth_std = 5000, 10.0, 1.3, 0.3
    rays, objects = np.zeros(ray_count, RAY_DTYPE), np.zeros(1, OBJECT_DTYPE)
    log_errors = np.random.default_rng(0).normal(0, log_depth_std, ray_count)
    rays["depth_m"], objects["x_m"] = range_m * depth_scale * np.exp(log_errors), range_m
    cameras = CameraIndex(np.zeros((1, 2)), np.zeros(1, int), np.array([0, ray_count]), 40.0)
    model = NoiseModel(rays, cameras)

    model.fit_parameters(
        objects, np.zeros(ray_count, int), np.full((1, RANGE_BIN_COUNT), ray_count)
    )

    assert model.depth_scale == pytest.approx(1 / depth_scale, rel=0.02)
    assert np.median(rays["depth_m"]) == pytest.approx(range_m, rel=0.02)
    assert model.by_class["log_depth_std"][0] == pytest.approx(log_depth_std, rel=0.05)
