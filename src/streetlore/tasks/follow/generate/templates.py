"""Sentence templates of instructions.

In a template, `<name>` is a macro, `[a|b]` is a random choice, and `{name}` is a substitution.
"""

import random

from streetlore.landmarks.vocabulary import expand_template

_MACROS = {
    "<go>": (
        "[go|walk|continue|proceed|go straight|walk straight|head straight|move forward|keep going]"
    ),
    "<through>": (
        "[go through|pass|pass through|go past|walk through|head through|go straight through|"
        "continue through|cross|continue past]"
    ),
    "<turn>": (
        "[turn {turn_side}|turn {turn_side}|take a {turn_side}|make a {turn_side}|go {turn_side}|"
        "make a {turn_side} turn|head {turn_side}]"
    ),
    "<next>": "[next|next|following]",
    "<stop>": "[stop|stop|stop|come to a stop|then stop|you will stop|finish]",
    "<on>": "[on your|on the|to your]",
    "<then>": "[ and|, then|. Then|.| and then]",
}
_TEMPLATES = {
    "turn_around": ("[turn around|turn back|face the other way|start by turning around]",),
    "orient_by_landmark": (
        "[turn|orient yourself|stand|start] so [that |]the {landmark} is <on> {landmark_side}",
        "[begin|start|set off] with the {landmark} <on> {landmark_side}",
    ),
    "turn_at_first": (
        "<go> to the [|next |first ]{junction}{poi_clause}<then> <turn>",
        "at the [next|first] {junction}{poi_clause}[,|] <turn>",
        "<turn> at the [next|first] {junction}{poi_clause}",
        "<go> to the [end of the block|corner|next corner]{poi_clause}<then> <turn>",
        "<go> [one|1|a] block{poi_clause}<then> <turn>",
        (
            "<go> until you [reach|get to|come to] [the|a|the next] {junction}{poi_clause}"
            "<then> <turn>"
        ),
    ),
    "turn_at_nth": (
        "<go> to the {nth} {junction}{poi_clause}<then> <turn>",
        "at the {nth} {junction}{poi_clause}[,|] <turn>",
        "<turn> at the {nth} {junction}{poi_clause}",
        "<go> {block_count} blocks{poi_clause}<then> <turn>",
        "<through> {passed}{poi_clause}<then> <turn> at the <next> [{junction}|one]{poi_clause}",
        (
            "<through> {passed}{poi_clause}<then> at the [<next>|{nth}] [{junction}|one]"
            "{poi_clause}[,|] <turn>"
        ),
        "<through> {passed}[. <go>|] to the <next> [{junction}|one]{poi_clause}<then> <turn>",
        (
            "<through> {passed}<then> <turn> at the [{nth}|one after that|{junction} after that]"
            "{poi_clause}"
        ),
    ),
    "take_nth_exit": (
        "take the {exit_nth} {turn_side}",
        "<go> and [take|make] [the|your] {exit_nth} {turn_side}",
    ),
    "turn_at_end": (
        (
            "<go> [to the end of the street|until the road ends|to the T|to the T-{junction}]"
            "<then> <turn>"
        ),
        "[when the street ends|at the end of the road|at the T][,|] <turn>",
    ),
    "turn_at_landmark": (
        "<turn> at the {junction} with {a_landmark}",
        "<go> to the {junction} [with|that has|near] {a_landmark}<then> <turn>",
        "[when you reach|at] the {junction} [with|by] the {landmark}[,|] <turn>",
    ),
    "turn_after_landmark": (
        (
            "[after|once you pass|after passing] the {landmark} <on> {landmark_side}, "
            "<turn> at the [next|first] {junction}"
        ),
        "[<go> past|pass] {a_landmark} <on> {landmark_side}<then> <turn> at the next {junction}",
        "<turn> at the [first|next] {junction} after the {landmark} <on> {landmark_side}",
    ),
    "pass_landmark": (
        "you will [pass|see] {a_landmark} <on> {landmark_side}",
        "[there will be|look for] {a_landmark} <on> {landmark_side} [along the way|as you go]",
    ),
    "pass_junctions": (
        "<through> {passed}{poi_clause}",
        "[<go> past|<through>] the {passed_nth} {junction}{poi_clause}",
    ),
    "stop_at_nth": (
        "<stop> [at|in|in the middle of] the {nth} {junction}{poi_clause}",
        "<go> to the {nth} {junction}{poi_clause} and stop[| there| in the middle]",
    ),
    "stop_at_next": (
        "<stop> [at|in|in the middle of] the <next> {junction}{poi_clause}",
        "at the <next> {junction}{poi_clause}, stop[| there| in the middle]",
    ),
    "stop_before_next": (
        "<stop> [just|right|a step|one step] before the <next> {junction}{poi_clause}",
    ),
    "stop_after_one_step": (
        "<stop> [just|right|immediately] after [that|{event}]{poi_clause}",
        "[take|go|walk] [one more|one|a] step and stop{poi_clause}",
    ),
    "stop_after_steps": (
        "[take|go|walk] {step_count} [more |]steps and stop{poi_clause}",
        "<stop> {step_count} steps [after {event}|later|further on]{poi_clause}",
    ),
    "stop_halfway": ("<stop> [halfway|about halfway|midway] [down|along] the block{poi_clause}",),
    "stop_at_landmark": (
        (
            "[<stop>|<go> and stop] [next to|beside|by|at|when you reach|level with] the "
            "{landmark} <on> {landmark_side}"
        ),
        (
            "<go> until [you see|there is|you reach] {a_landmark} <on> {landmark_side}"
            "[ and|, then] stop[| there]"
        ),
        "your [destination|goal] is [beside|next to] the {landmark} <on> {landmark_side}",
    ),
    "poi_clause": (
        " with {poi} on the [|far |near ][left |right |]corner",
        " [with|passing|past|near|by] {poi} <on> [left|right]",
        " [where|and] {poi} is[| <on> left| <on> right]",
        " [by|near|at|in front of] {poi}",
    ),
    "poi_sentence": (
        "{poi} [is|will be|should be] [<on> left|<on> right|on the corner|on the far corner]",
        "[pass|you will pass|you should see] {poi} <on> [left|right]",
    ),
}


def sample_phrase(rng: random.Random, template_name: str, **substitutions: object) -> str:
    """Expand a random one of the templates named `template_name` with `substitutions`.

    >>> sample_phrase(random.Random(1), "take_nth_exit", exit_nth="second", turn_side="left")
    'take the second left'
    """
    template = rng.choice(_TEMPLATES[template_name])
    for macro, expansion in _MACROS.items():
        template = template.replace(macro, expansion)
    return expand_template(template, rng, substitutions)
