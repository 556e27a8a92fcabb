from streetlore.tasks.roads.config import RoadsConfig
from streetlore.tasks.roads.models.tracer import RoadTracer
from streetlore.tasks.roads.train.cursor_stages import build_cursor_stages
from streetlore.tasks.roads.train.segmenter_stage import build_segmenter_stage


def get_trainable_parameters(stage, tracer):
    stage.set_requires_grad(tracer)
    return {parameter for parameter in tracer.parameters() if parameter.requires_grad}


def test_segmenter_stage_trains_the_segmenter_except_its_stem():
    tracer = RoadTracer(policy_hidden_size=8, new_layer_gain=3.0)

    stage = build_segmenter_stage(RoadsConfig(), [], budget_fraction=1.0)

    expected = set(tracer.segmenter.parameters()) - set(tracer.segmenter.stem.parameters())
    assert get_trainable_parameters(stage, tracer) == expected


def test_cursor_stages_train_only_the_cursor():
    tracer = RoadTracer(policy_hidden_size=8, new_layer_gain=3.0)

    stages = build_cursor_stages(RoadsConfig(), tracer.segmenter, [], budget_fraction=1.0)

    assert [stage.name for stage in stages] == ["imitation", "ppo"]
    for stage in stages:
        assert get_trainable_parameters(stage, tracer) == set(tracer.cursor.parameters())
