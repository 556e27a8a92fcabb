from streetlore.training.tokenizer import END_ID, PAD_ID, WordPieceTokenizer, build_vocabulary
from streetlore.training.vocabulary_config import VocabularyConfig


def test_vocabulary_has_only_frequent_words_and_ignores_text_order():
    texts = ["turn left", "turn right", "turn left", "left then right", "stop"]

    vocabulary = build_vocabulary(texts, VocabularyConfig())

    assert vocabulary[:5] == ["[PAD]", "[UNK]", "[END]", "left", "turn"]
    assert "right" not in vocabulary
    assert build_vocabulary(reversed(texts), VocabularyConfig()) == vocabulary


def test_encode_texts_terminates_and_pads_each_row():
    tokenizer = WordPieceTokenizer(["[PAD]", "[UNK]", "[END]", "turn", "left"])

    token_ids, offsets = tokenizer.encode_texts(["Turn  left", "left"])

    assert token_ids.tolist() == [[3, 4, END_ID], [4, END_ID, PAD_ID]]
    assert offsets.tolist() == [[0, 6, -1], [0, -1, -1]]


def test_config_limits_the_word_count_and_the_frequency():
    texts = ["left left right right right bridge"]

    def list_words(**limits):
        vocabulary = build_vocabulary(texts, VocabularyConfig(**limits))
        return [word for word in ("right", "left", "bridge") if word in vocabulary]

    assert list_words() == ["right"]
    assert list_words(min_frequency=1) == ["right", "left", "bridge"]
    assert list_words(min_frequency=1, max_word_count=2) == ["right", "left"]
