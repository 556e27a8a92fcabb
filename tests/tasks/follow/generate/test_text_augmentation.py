from hypothesis import given
from hypothesis import strategies as st

from streetlore.tasks.follow.generate.text_augmentation import mirror_instruction

WORDS = ["turn", "left", "right", "on", "your", "bright", ".", "stop"]


@given(st.lists(st.sampled_from(WORDS), max_size=9))
def test_mirror_instruction_is_an_involution_that_swaps_sides(words):
    text = " ".join(words)
    if "left on" in text or "right on" in text:  # The adverb in "stop right on" has no opposite.
        return

    mirrored_text = mirror_instruction(text)

    assert mirror_instruction(mirrored_text) == text
    assert mirrored_text.split().count("left") == words.count("right")
