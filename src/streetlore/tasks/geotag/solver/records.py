"""The structured arrays that the solver's kernels exchange.

Numba passes an element of a structured array by reference, so these cost nothing in a hot loop.
Positions are metres east (x) and north (y) in the plane of a `ClusterProjection`.
"""

from typing import NamedTuple

import numpy as np

from streetlore.core.arrays import FloatArray, IntArray

# All measurement errors follow Student's t distribution with this many degrees of freedom.
STUDENT_T_DOF = 6.0
# Detection rates are estimated in this many equal intervals of range.
RANGE_BIN_COUNT = 10
# A camera's sort key is `strip * STRIP_KEY_STRIDE + x`. The stride exceeds any x in metres.
STRIP_KEY_STRIDE = 2**32
# Times the class index, this is a third coordinate that keeps classes apart in a k-d tree.
CLASS_SEPARATION_M = 1e3

RAY_DTYPE = np.dtype(
    [
        # The origin and the unit direction, as corrected by the current camera pose.
        ("x_m", "f8"),
        ("y_m", "f8"),
        ("dx", "f8"),
        ("dy", "f8"),
        # At range r, an object's lateral offset has variance0 + variance1 r + variance2 r^2.
        ("variance0", "f8"),
        ("variance1", "f8"),
        ("variance2", "f8"),
        ("depth_m", "f8"),  # The monocular range estimate, or NaN.
        ("slope", "f8"),  # The tangent of the elevation, or NaN.
        ("log_score_ratio", "f8"),  # The detector's score relative to its class's mean.
        ("camera", "i4"),
        ("class_index", "i4"),
    ],
    align=True,
)

OBJECT_DTYPE = np.dtype(
    [
        ("x_m", "f8"),
        ("y_m", "f8"),
        ("z_m", "f8"),  # The height above the cameras.
        # The covariance of the horizontal position, in square metres.
        ("cov_xx", "f8"),
        ("cov_xy", "f8"),
        ("cov_yy", "f8"),
        ("score", "f8"),  # The log odds that the object exists.
        ("class_index", "i8"),
    ]
)

# The measurement model of one object class.
NOISE_DTYPE = np.dtype(
    [
        ("max_range_m", "f8"),
        ("log_depth_std", "f8"),
        ("log_density", "f8"),  # The logarithm of the objects per square metre.
        # By range: the log odds of a detection, relative to the false detections per radian.
        ("hit_log_odds", "f8", RANGE_BIN_COUNT),
        ("miss_log_probability", "f8", RANGE_BIN_COUNT),
    ]
)


class CameraIndex(NamedTuple):
    """Cameras sorted in west-east strips, so that those near a point form three contiguous slices.

    Attributes:
        positions_m: (C, 2) reported positions, or the mean position of a stop.
        keys: (C,) `strip * STRIP_KEY_STRIDE + x`, with x in whole metres.
        ray_offsets: (C + 1,) camera `c` has the rays `ray_offsets[c]:ray_offsets[c + 1]`.
        max_range_m: The detection range, which is also the width of a strip.
    """

    positions_m: FloatArray
    keys: IntArray
    ray_offsets: IntArray
    max_range_m: float
