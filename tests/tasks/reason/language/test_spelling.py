import pytest

from streetlore.tasks.reason.language.spelling import correct_spelling


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        pytest.param("boxes", "box", id="plural"),
        pytest.param("yelow", "yellow", id="deletion"),
        pytest.param("tpo", "top", id="transposition counts as one edit"),
        pytest.param("traingels", "triangle", id="two edits in a long word"),
        pytest.param("yelo", "yelo", id="two edits in a short word"),
        pytest.param("ablue", "a blue", id="joined words"),
        pytest.param("red", "red", id="out of domain"),
        pytest.param("wll", "wall", id="content word wins a tie"),
    ],
)
def test_correct_spelling_returns_nearest_known_words(word, expected):
    assert " ".join(correct_spelling(word)) == expected
