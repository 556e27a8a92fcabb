"""The one table of synonyms, as geotagging and generated sentences read it."""

import pytest

from streetlore.landmarks.object_classes import (
    OBJECT_CLASSES,
    classify_osm_tags,
    get_nouns,
    get_osm_tags,
    normalize_class_name,
)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Traffic_Signals", "traffic light"),
        ("lamppost", "street lamp"),
        ("telephone-poles", "utility pole"),
        ("Benches", "bench"),
    ],
)
def test_nouns_and_aliases_normalize_to_the_canonical_name(name, expected):
    assert normalize_class_name(name) == expected


@pytest.mark.parametrize("name", ["sign", "wooden pole", "canopy", "Vehicles", "B21-1"])
def test_ambiguous_and_unknown_names_are_unchanged(name):
    assert normalize_class_name(name) == name


def test_nouns_keep_the_order_that_seeded_sentences_depend_on():
    assert get_nouns("traffic sign") == ("sign", "traffic sign", "road sign")
    assert get_nouns("street lamp") == ("street lamp", "lamp post", "streetlight")
    assert get_nouns("bin") == ("bin",)


def test_no_synonym_belongs_to_two_classes():
    synonyms = [
        synonym
        for entry in OBJECT_CLASSES
        for synonym in {entry.name, *entry.nouns, *entry.aliases}
    ]
    assert len(set(synonyms)) == len(synonyms)


@pytest.mark.parametrize("class_name", [*(entry.name for entry in OBJECT_CLASSES), "phone box"])
def test_osm_tags_round_trip(class_name):
    assert classify_osm_tags(get_osm_tags(class_name)) == class_name
