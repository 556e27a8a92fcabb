import json
import random
import shutil

import numpy as np
import pytest
from helpers import run_cli_json
from PIL import Image

import streetlore
from streetlore.tasks.reason.scenes.rendering import render_scene
from streetlore.tasks.reason.scenes.representation import COLOURS, SHAPES, make_scene


@pytest.fixture
def image_path(tmp_path):
    boxes = [
        [("circle", "blue", 20, 80, 30), ("square", "black", 10, 20, 20)],
        [
            ("triangle", "yellow", 30, 30, 70),
            ("circle", "blue", 10, 10, 10),
            ("square", "blue", 20, 60, 20),
        ],
        [("square", "black", 30, 70, 70)],
    ]
    scene = make_scene(
        [
            [
                (SHAPES.index(shape), COLOURS.index(colour), *bounds)
                for shape, colour, *bounds in box
            ]
            for box in boxes
        ]
    )
    Image.fromarray(render_scene(scene)).save(tmp_path / "scene.png")
    return tmp_path / "scene.png"


def answer_images(directory, pairs):
    """Copy `pairs` of a record and its images to `directory`, and map each image to its answer."""
    directory.mkdir()
    filenames = {
        path: f"split-{record['identifier']}-{order}.png"
        for record, paths in pairs
        for order, path in enumerate(paths)
    }
    for path, filename in filenames.items():
        shutil.copy(path, directory / filename)
    examples_path, output_path = directory / "examples.json", directory / "answers.csv"
    examples_path.write_text("\n".join(json.dumps(record) for record, _ in pairs))
    streetlore.reason_run(examples_path, images=directory, out=output_path)
    answers = dict(line.split(",") for line in output_path.read_text().split())
    return {path: answers[filename] for path, filename in filenames.items()}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("There are exactly two blue circles.", True),
        ("There are exactly two blue circles not touching any edge.", False),
        ("there is atleast one yelow traingle tocuhing the base", True),
        ("One of the boxes has only one item, which is black.", True),
        ("Each box has at least one black item.", False),
        ("There is a black square touching a corner.", True),
        ("No box contains more than three objects.", True),
    ],
)
def test_shipped_reasoner_answers_hand_labelled_sentence(image_path, sentence, expected):
    result = streetlore.reason_ask(image_path, sentence)

    assert (result["answer"], result["understood"]) == (expected, True), result["program"]


def test_ask_reports_program_and_witnesses(image_path, tmp_path):
    output_path = tmp_path / "explanation.png"

    result = run_cli_json(
        "reason", "ask", image_path, "There are 2 blue circles", "--out", output_path
    )

    assert [(item["box"], item["size"]) for item in result["objects"]] == [(0, 20), (1, 10)]
    assert "circle" in result["program"]
    assert Image.open(output_path).width >= 400


def test_ask_reports_unknown_words(image_path):
    result = run_cli_json("reason", "ask", image_path, "A red giraffe is smiling.")

    assert not result["understood"]
    assert "giraffe" in result["note"]


def test_answers_do_not_depend_on_identifiers_or_record_order(real_images, tmp_path):
    shuffled = random.Random(0).sample(real_images, len(real_images))
    renamed = [
        ({"sentence": record["sentence"], "identifier": f"{index // 4}-{3 - index % 4}"}, paths)
        for index, (record, paths) in enumerate(shuffled)
    ]

    answers = answer_images(tmp_path / "original", real_images)

    assert answer_images(tmp_path / "renamed", renamed) == answers
    assert np.mean([answers[paths[0]] == record["label"] for record, paths in real_images]) > 0.85
