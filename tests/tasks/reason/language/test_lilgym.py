from streetlore.tasks.reason.language.lilgym import read_annotations, translate_annotation
from streetlore.tasks.reason.language.programs import parse_program


def test_translate_annotation_converts_count_comparison():
    actual = translate_annotation("count(filter_obj(all_items, is_black)) >= 2")

    assert actual == parse_program(["at_least", "2", "items", "black", ")", ")"])


def test_translate_annotation_does_not_execute_expression(tmp_path):
    path = tmp_path / "created"

    assert translate_annotation(f"open({str(path)!r}, 'w')") is None
    assert not path.exists()


def test_number_of_translatable_training_programs_matches_manual(data_directory):
    assert len(read_annotations(data_directory / "nlvr/lilgym_train_programs.jsonl")) == 1983
