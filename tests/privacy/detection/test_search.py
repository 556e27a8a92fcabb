"""The search's geometry, with fake detectors of coloured rectangles drawn at known positions."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streetlore.privacy.detection.search import search_photo
from streetlore.world.records import BlurBox, Panorama

FULL_SPHERE = Panorama("a", 0, 0, 0)
FLAT_PHOTO = Panorama("a", 0, 0, 0, fov_deg=65)
SPHERE_SIZE_PX = (2048, 1024)
FLAT_SIZE_PX = (800, 600)
COLOURS = {
    "person": (255, 0, 0),
    "head": (255, 255, 0),
    "vehicle": (0, 0, 255),
    "plate": (0, 255, 255),
}
COLOUR_TOLERANCE = 89  # In 8-bit levels, which allows for resampling and gamma correction.
MIN_BLOB_AREA_PX2 = 13
# The colours that make up each class of each detector.
BYSTANDER_PARTS = {"person": ("person", "head"), "vehicle": ("vehicle", "plate")}
IDENTIFIER_PARTS = {"head": ("head",), "plate": ("plate",)}


def match_colour(image, part):
    colour = np.array(COLOURS[part], float)
    return cv2.inRange(image, colour - COLOUR_TOLERANCE, colour + COLOUR_TOLERANCE)


def create_detector(parts_by_class, score):
    """Return a detector that gives `score` to each blob of the colours in `parts_by_class`."""

    def detect_objects(image):
        boxes_px, box_classes = [], []
        for object_class, parts in parts_by_class.items():
            mask = np.max([match_colour(image, part) for part in parts], axis=0)
            mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3)))
            for left, top, width, height, area in cv2.connectedComponentsWithStats(mask)[2][1:]:
                if area >= MIN_BLOB_AREA_PX2:
                    boxes_px.append((left, top, left + width, top + height))
                    box_classes.append(object_class)
        boxes = np.reshape(boxes_px, (-1, 4)) / np.tile(image.shape[1::-1], 2)
        return boxes, {
            object_class: score * np.equal(np.array(box_classes, str), object_class)
            for object_class in parts_by_class
        }

    return detect_objects


def draw_scene(size_px, *rectangles):
    """Draw `rectangles`, pairs of a part and a box, on grey; columns wrap round the seam."""
    pixels = np.full((*size_px[::-1], 3), 128, np.uint8)
    for part, (left, top, right, bottom) in rectangles:
        pixels[top:bottom, np.arange(left, right) % size_px[0]] = COLOURS[part]
    return pixels


def draw_street(offset_px):
    """Draw a vehicle and a person; they straddle the seam at `offset_px` 0 and 1024."""
    boxes_px = {
        "person": (999, 470, 1049, 610),
        "head": (1014, 470, 1034, 492),
        "vehicle": (1964, 500, 2124, 620),
        "plate": (2020, 580, 2068, 594),
    }
    rectangles = [(part, np.add(box_px, (offset_px, 0) * 2)) for part, box_px in boxes_px.items()]
    return draw_scene(SPHERE_SIZE_PX, *rectangles)


def search_scene(panorama, pixels, bystander_score=0.99, identifier_score=0.9, existing_blurs=()):
    """Return the mask of the boxes to blur, and the search. No `identifier_score` means objects."""
    with ThreadPoolExecutor(1) as pool:
        bystander_detector = pool.submit(create_detector, BYSTANDER_PARTS, bystander_score)
        identifier_detector = None
        if identifier_score is not None:
            identifier_detector = pool.submit(create_detector, IDENTIFIER_PARTS, identifier_score)
        blurs, search = search_photo(
            bystander_detector, identifier_detector, pool, panorama, pixels, existing_blurs
        )
    mask = np.zeros(pixels.shape[:2], bool)
    for blur in blurs:
        left, top, right, bottom = blur.to_pixels(*pixels.shape[1::-1])
        mask[top:bottom, np.arange(left, right) % pixels.shape[1]] = True
    return mask, search


def compute_coverage(mask, pixels, part):
    """Return the fraction of the `pixels` of `part` that `mask` covers."""
    return mask[cv2.inRange(pixels, COLOURS[part], COLOURS[part]) > 0].mean()


@pytest.mark.slow
@settings(max_examples=8)
@given(st.sampled_from([0, 1024]) | st.integers(0, 2047))
def test_only_heads_and_plates_are_selected_at_any_bearing(offset_px):
    pixels = draw_street(offset_px)
    mask, _ = search_scene(FULL_SPHERE, pixels)
    assert compute_coverage(mask, pixels, "head") == compute_coverage(mask, pixels, "plate") == 1
    assert compute_coverage(mask, pixels, "person") < 0.25
    assert compute_coverage(mask, pixels, "vehicle") < 0.12


@pytest.mark.parametrize("offset_px", [0, 1024])
def test_fallback_boxes_cover_undetected_heads_and_plates(offset_px):
    pixels = draw_street(offset_px)
    mask, _ = search_scene(FULL_SPHERE, pixels, identifier_score=0)
    assert compute_coverage(mask, pixels, "head") == compute_coverage(mask, pixels, "plate") == 1
    assert compute_coverage(mask, pixels, "person") < 0.4
    assert compute_coverage(mask, pixels, "vehicle") < 0.55


def test_objects_mode_covers_whole_bystanders():
    pixels = draw_street(0)
    mask, search = search_scene(FULL_SPHERE, pixels, identifier_score=None)
    assert [compute_coverage(mask, pixels, part) for part in COLOURS] == [1] * 4
    assert mask.mean() < 0.03
    assert search.regions == "objects"


def test_plate_of_a_distant_vehicle_does_not_suppress_the_fallback_of_a_near_one():
    near_vehicle = [("vehicle", (100, 280, 440, 480)), ("vehicle", (100, 220, 300, 280))]
    distant_vehicle = [("vehicle", (330, 200, 420, 270)), ("plate", (360, 245, 390, 255))]
    pixels = draw_scene(FLAT_SIZE_PX, *near_vehicle, *distant_vehicle)
    mask, _ = search_scene(FLAT_PHOTO, pixels)
    assert compute_coverage(mask, pixels, "plate") == 1
    assert mask[400:430, 220:320].all()


def test_truncated_plate_does_not_suppress_the_fallback():
    pixels = draw_scene(FLAT_SIZE_PX, ("vehicle", (0, 200, 300, 420)), ("plate", (0, 340, 60, 370)))
    mask, _ = search_scene(FLAT_PHOTO, pixels)
    assert mask[340:370, :200].all()


@pytest.mark.parametrize(("score", "expected_coverage"), [(0.9, 1), (0.25, 0)])
def test_plate_without_a_vehicle_is_blurred_only_at_a_high_score(score, expected_coverage):
    pixels = draw_scene(FLAT_SIZE_PX, ("plate", (150, 200, 650, 450)))
    mask, _ = search_scene(FLAT_PHOTO, pixels, bystander_score=0, identifier_score=score)
    assert compute_coverage(mask, pixels, "plate") == expected_coverage


def test_objects_mode_covers_an_undetected_body_below_a_blurred_head():
    pixels = draw_scene(FLAT_SIZE_PX, ("person", (300, 200, 420, 560)))
    head_blur = BlurBox.from_pixels("a", "head", (290, 100, 430, 240), FLAT_SIZE_PX)
    for existing_blurs, expected_coverage in (([], 0), ([head_blur], 1)):
        mask, _ = search_scene(FLAT_PHOTO, pixels, 0, None, existing_blurs)
        assert compute_coverage(mask, pixels, "person") == expected_coverage


def test_large_box_with_a_low_score_is_uncertain_and_not_blurred():
    pixels = draw_scene(FLAT_SIZE_PX, ("vehicle", (100, 200, 500, 500)))
    mask, search = search_scene(FLAT_PHOTO, pixels, bystander_score=0.6)
    assert not mask.any()
    assert [box.kind for box in search.uncertain_boxes] == ["plate"]


@pytest.mark.parametrize("identifier_score", [0.9, None])
@pytest.mark.parametrize(
    "box_px", [(300, 440, 1400, 600), (700, 720, 1200, 860)], ids=["too wide", "low and wide"]
)
def test_ego_vehicle_is_not_blurred(box_px, identifier_score):
    pixels = draw_scene(SPHERE_SIZE_PX, ("vehicle", box_px))
    mask, _ = search_scene(FULL_SPHERE, pixels, identifier_score=identifier_score)
    assert not mask.any()


def test_every_head_is_covered_in_a_crowd_beyond_the_crop_limit():
    corners_px = [(20 + 80 * column, 20 + 190 * row) for column in range(12) for row in range(4)]
    people = [("person", (left, top, left + 44, top + 130)) for left, top in corners_px]
    heads = [("head", (left + 12, top, left + 32, top + 22)) for left, top in corners_px]
    pixels = draw_scene((1000, 780), *people, *heads)
    mask, _ = search_scene(FLAT_PHOTO, pixels)
    assert compute_coverage(mask, pixels, "head") == 1


@pytest.mark.parametrize("size_px", [(16, 16), (3, 2), (4000, 30), (30, 4000)])
def test_blank_photo_of_an_extreme_size_has_no_boxes(size_px):
    mask, _ = search_scene(FLAT_PHOTO, draw_scene(size_px))
    assert not mask.any()
