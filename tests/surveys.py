"""Simulated surveys with known objects, for the geotag tests and benchmarks."""

import numpy as np
from pyproj import Geod
from scipy.spatial import KDTree

LONDON_LAT_LON = (51.5, -0.14)
_WGS84 = Geod(ellps="WGS84")
_MAX_RANGE_M = 25  # A simulated camera detects nothing farther away.
_FALSE_DEPTH_LIMITS_M = (4, _MAX_RANGE_M)

_JUNCTION_SPACING_M = 80.0
_JUNCTION_OBJECT_COUNT_LIMITS = (5, 13)  # Before crowded objects are removed; the end is exclusive.
_CORNER_OFFSET_LIMITS_M = (3, 11)  # From a junction's centre, on each axis.
_MIN_OBJECT_SPACING_M = 2
_MIN_RANGE_M = 1.5  # A nearer object is hidden by the vehicle.
_SIDE_STREET_OFFSET_M = 1.5  # Keeps the cameras of two streets from coinciding.

_STREET_END_MARGIN_M = 10  # Objects nearer to the end of a drive would have few views.
_KERB_OFFSET_LIMITS_M = (3, 9)
_HEIGHT_LIMITS_M = (1, 4)  # Above the camera.
_FALSE_ELEVATION_LIMITS_DEG = (0, 30)
_VIEWPOINT_LOG_DEPTH_STD = 0.2  # Shared by the frames of a stop, which show the same picture.
_FRAME_LOG_DEPTH_STD = 0.05
_ANGLE_STD_DEG = 0.5  # Of a ray's bearing and elevation.


def convert_to_lat_lon(points_m, origin):
    """Map (N, 2) `points_m`, east and north of `origin`, along geodesics.

    Returns:
        (N, 2) latitudes and longitudes, and (N,) the degrees to add to a planar bearing there.
    """
    east_m, north_m = np.asarray(points_m, float).T
    azimuth_deg = np.degrees(np.arctan2(east_m, north_m))
    origin_lon, origin_lat = (np.full(len(east_m), value) for value in origin[::-1])
    lon, lat, back_deg = _WGS84.fwd(origin_lon, origin_lat, azimuth_deg, np.hypot(east_m, north_m))
    return np.column_stack([lat, lon]), back_deg + 180 - azimuth_deg


def simulate_junctions(
    seed,
    junction_count=12,
    *,
    origin=LONDON_LAT_LON,
    step_m=6.0,
    drives_side_streets=False,
    miss_probability=0.3,
    false_rays_per_frame=0.3,
    position_std_m=0.5,
    heading_std_deg=1.0,
    bearing_std_deg=0.5,
    log_depth_std=0.25,
):
    """Drive through a grid of `junction_count` junctions with objects at their corners.

    There is a frame every `step_m`. The errors of position and heading are shared by a frame's
    rays, and those of bearing and depth are independent.

    Returns:
        The sightings' columns by name, and (M, 2) the objects' latitudes and longitudes.
    """
    rng, grid_size = np.random.default_rng(seed), int(np.ceil(np.sqrt(junction_count)))
    rows, columns = np.divmod(np.arange(junction_count), grid_size)
    centres_m = _JUNCTION_SPACING_M * np.column_stack([columns, rows])
    object_counts = rng.integers(*_JUNCTION_OBJECT_COUNT_LIMITS, junction_count)
    objects_m = np.repeat(centres_m, object_counts, axis=0)
    signs = rng.choice([-1, 1], objects_m.shape)
    objects_m += signs * rng.uniform(*_CORNER_OFFSET_LIMITS_M, objects_m.shape)
    crowded_pairs = KDTree(objects_m).query_pairs(_MIN_OBJECT_SPACING_M, output_type="ndarray")
    objects_m = np.delete(objects_m, crowded_pairs[:, 1], axis=0)
    half_block_m = _JUNCTION_SPACING_M / 2
    track_m = np.outer(np.arange(-half_block_m, half_block_m - 0.1, step_m), (1, 0))
    if drives_side_streets:
        track_m = np.concatenate([track_m, track_m[:, ::-1] + _SIDE_STREET_OFFSET_M])
    cameras_m = (centres_m[:, None] + track_m).reshape(-1, 2)

    pairs = KDTree(cameras_m).sparse_distance_matrix(
        KDTree(objects_m), _MAX_RANGE_M, output_type="ndarray"
    )
    pairs = np.sort(pairs)[rng.random(len(pairs)) > miss_probability]
    pairs = pairs[pairs["v"] > _MIN_RANGE_M]
    false_count = int(false_rays_per_frame * len(cameras_m))
    frames = np.append(pairs["i"], rng.integers(len(cameras_m), size=false_count))
    true_bearings_deg = np.degrees(np.arctan2(*(objects_m[pairs["j"]] - cameras_m[pairs["i"]]).T))
    bearings_deg = np.append(true_bearings_deg, rng.uniform(0, 360, false_count))
    depths_m = np.append(pairs["v"], rng.uniform(*_FALSE_DEPTH_LIMITS_M, false_count))
    reported_m = cameras_m + rng.normal(0, position_std_m, cameras_m.shape)
    lat_lon, rotations_deg = convert_to_lat_lon(reported_m, origin)
    rotations_deg += rng.normal(0, heading_std_deg, len(cameras_m))
    bearing_errors_deg = rng.normal(0, bearing_std_deg, len(frames))
    sightings = {
        "lat": lat_lon[frames, 0],
        "lon": lat_lon[frames, 1],
        "bearing": (bearings_deg + rotations_deg[frames] + bearing_errors_deg) % 360,
        "depth": depths_m * np.exp(rng.normal(0, log_depth_std, len(frames))),
    }
    return sightings, convert_to_lat_lon(objects_m, origin)[0]


def simulate_stops(
    seed,
    stops,
    *,
    step_m=6.0,
    length_m=160.0,
    object_count=24,
    miss_probability=0.2,
    false_rays_per_frame=0.3,
    position_std_m=0.5,
    jitter_m=0.0,
    heading_std_deg=1.0,
):
    """Drive east along a street, with `stops` as pairs of a distance in metres and a frame count.

    The frames of a stop share one GPS error of deviation `position_std_m`, plus `jitter_m` each.

    Returns:
        The sightings' columns by name, (M, 2) the objects' latitudes and longitudes, and (N,) the
        index of each sighting's object, or -1 for a false detection.
    """
    rng = np.random.default_rng(seed)
    east_m = np.linspace(_STREET_END_MARGIN_M, length_m - _STREET_END_MARGIN_M, object_count)
    east_m += rng.uniform(-2, 2, object_count)
    north_m = rng.choice([-1, 1], object_count) * rng.uniform(*_KERB_OFFSET_LIMITS_M, object_count)
    objects_m = np.column_stack([east_m, north_m])
    heights_m = rng.uniform(*_HEIGHT_LIMITS_M, object_count)
    moving_m = np.arange(0, length_m, step_m)
    viewpoints_m = np.outer([*moving_m, *(distance_m for distance_m, _ in stops)], (1, 0))
    frame_counts = [1] * len(moving_m) + [frame_count for _, frame_count in stops]
    viewpoints = np.repeat(np.arange(len(viewpoints_m)), frame_counts)
    reported_m = (viewpoints_m + rng.normal(0, position_std_m, viewpoints_m.shape))[viewpoints]
    log_depth_errors = rng.normal(0, _VIEWPOINT_LOG_DEPTH_STD, (len(viewpoints_m), object_count))
    reported_m[len(moving_m) :] += rng.normal(0, jitter_m, (len(viewpoints) - len(moving_m), 2))

    offsets_m = objects_m - viewpoints_m[viewpoints, None]
    ranges_m = np.linalg.norm(offsets_m, axis=2)
    is_detected = (ranges_m < _MAX_RANGE_M) & (rng.random(ranges_m.shape) > miss_probability)
    frames, assignments = np.nonzero(is_detected)
    false_count = int(false_rays_per_frame * len(viewpoints))
    bearings_deg, depths_m, elevations_deg = (
        np.append(true_values, rng.uniform(*false_limits, false_count))
        for true_values, false_limits in (
            (np.degrees(np.arctan2(*offsets_m[is_detected].T)), (0, 360)),
            ((ranges_m * np.exp(log_depth_errors[viewpoints]))[is_detected], _FALSE_DEPTH_LIMITS_M),
            (np.degrees(np.arctan(heights_m / ranges_m))[is_detected], _FALSE_ELEVATION_LIMITS_DEG),
        )
    )
    frames = np.append(frames, rng.integers(len(viewpoints), size=false_count))
    lat_lon, rotations_deg = convert_to_lat_lon(reported_m, LONDON_LAT_LON)
    rotations_deg += rng.normal(0, heading_std_deg, len(viewpoints))
    bearing_errors_deg = rng.normal(0, _ANGLE_STD_DEG, len(frames))
    sightings = {
        "lat": lat_lon[frames, 0],
        "lon": lat_lon[frames, 1],
        "bearing": (bearings_deg + rotations_deg[frames] + bearing_errors_deg) % 360,
        "depth": depths_m * np.exp(rng.normal(0, _FRAME_LOG_DEPTH_STD, len(frames))),
        "elevation": elevations_deg + rng.normal(0, _ANGLE_STD_DEG, len(frames)),
        "image": frames,
    }
    object_lat_lon = convert_to_lat_lon(objects_m, LONDON_LAT_LON)[0]
    return sightings, object_lat_lon, np.append(assignments, np.full(false_count, -1))


def write_columns(path, columns):
    """Write the numeric `columns`, a dict by name, to the CSV file `path`, and return `path`."""
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.8f", ",", header=",".join(columns), comments="")
    return path


def write_points(path, lat_lon):
    """Write (N, 2) `lat_lon` to the CSV file `path`, and return `path`."""
    return write_columns(path, {"lon": lat_lon[:, 1], "lat": lat_lon[:, 0]})
