"""Generation of the sentences that describe the start, the turns and the goal of a walk."""

import random
import re
from collections.abc import Sequence
from typing import Any

from streetlore.landmarks.index import LandmarkIndex
from streetlore.landmarks.vocabulary import CARDINALS, ORDINALS, add_indefinite_article
from streetlore.tasks.follow.generate.cues import Cue, CueFinder
from streetlore.tasks.follow.generate.templates import sample_phrase
from streetlore.tasks.follow.generate.walks import Leg, Walk

# The probability of each optional phrasing, where it applies.
_ORIENT_BY_LANDMARK_PROBABILITY = 0.25
_TURN_AROUND_PROBABILITY = 0.1
_TURN_BY_LANDMARK_PROBABILITY = 0.6
_TAKE_NTH_EXIT_PROBABILITY = 0.12
_TURN_AT_END_PROBABILITY = 0.4
_PASS_LANDMARK_PROBABILITY = 0.3
_PASS_JUNCTIONS_PROBABILITY = 0.5
_STOP_AT_NTH_PROBABILITY = 0.5
_POI_CLAUSE_PROBABILITY = 0.35
_POI_SENTENCE_PROBABILITY = 0.15

_MAX_STEP_COUNT = 6  # People do not give instructions that count more steps than this.
_MAX_VAGUE_STEP_COUNT = 3  # The most that "a few" may stand for.
# Repeats set the frequencies. People in Manhattan mostly call a junction a light.
_JUNCTION_NOUNS = ("intersection", "intersection", "junction")
_HUMAN_JUNCTION_NOUNS = (*["intersection"] * 2, *["light"] * 6, "set of lights", "traffic light")


class InstructionGenerator:
    """Describes the parts of a walk. Each method returns sentences without final full stops.

    Args:
        landmarks: The world's landmarks; may be empty.
        poi_names: Names of points of interest, such as shops. If there are any, the text imitates
            human instructions: junctions are called lights, and these names appear at random, so
            that an agent which cannot see them learns to ignore them.
    """

    def __init__(self, landmarks: LandmarkIndex, poi_names: Sequence[str]) -> None:
        self._landmark_types = landmarks.landmark_types
        self._cue_finder = CueFinder(landmarks)
        self._poi_names = poi_names

    def describe_start(
        self, walk: Walk, reverse_heading_deg: float, rng: random.Random
    ) -> tuple[float, list[str]]:
        """Sample a start heading, either along `walk` or `reverse_heading_deg`.

        Returns:
            That heading, and the sentences that orient the agent along `walk`.
        """
        forward_heading_deg = walk.headings_deg[0]
        cues = self._cue_finder.find_start_cues(walk)
        if cues and rng.random() < _ORIENT_BY_LANDMARK_PROBABILITY:
            heading_deg = rng.choice((forward_heading_deg, reverse_heading_deg))
            return heading_deg, [self._describe_cue("orient_by_landmark", cues, rng)]
        if not self._poi_names and rng.random() < _TURN_AROUND_PROBABILITY:
            return reverse_heading_deg, [sample_phrase(rng, "turn_around")]
        return forward_heading_deg, []

    def describe_turn(self, walk: Walk, leg: Leg, rng: random.Random) -> list[str]:
        """Describe the turn that ends `leg` of `walk`, by a landmark or by counting junctions."""
        passed_count = len(leg.junction_indices) - 1
        substitutions = self._sample_substitutions(leg, passed_count, rng)
        approach_cues = self._cue_finder.find_approach_cues(walk, leg)
        cues_by_template = {
            "turn_after_landmark": approach_cues,
            "turn_at_landmark": self._cue_finder.find_junction_cues(walk, leg),
        }
        template_names = [name for name, cues in cues_by_template.items() if cues]
        if template_names and rng.random() < _TURN_BY_LANDMARK_PROBABILITY:
            name = rng.choice(template_names)
            return [self._describe_cue(name, cues_by_template[name], rng, **substitutions)]

        name = "turn_at_nth" if passed_count else "turn_at_first"
        if rng.random() < _TAKE_NTH_EXIT_PROBABILITY:
            name = "take_nth_exit"
            substitutions["exit_nth"] = _sample_ordinal(leg.same_side_exit_count, rng, "next")
        elif leg.is_turn_forced and rng.random() < _TURN_AT_END_PROBABILITY:
            name = "turn_at_end"
        sentences = []
        if approach_cues and rng.random() < _PASS_LANDMARK_PROBABILITY:
            sentences.append(self._describe_cue("pass_landmark", approach_cues, rng))
        return [
            *sentences,
            *self._sample_poi_sentences(rng),
            sample_phrase(rng, name, **substitutions),
            *self._sample_poi_sentences(rng),
        ]

    def describe_goal_by_landmark(self, walk: Walk, rng: random.Random) -> list[str]:
        """Describe the goal of `walk` by a landmark beside it; empty if none is unambiguous."""
        leg = walk.legs[-1]
        passed_indices = []
        if rng.random() < _PASS_JUNCTIONS_PROBABILITY:
            passed_indices = [index for index in leg.junction_indices if index < leg.end_index - 1]
        search_start = passed_indices[-1] if passed_indices else leg.start_index
        cues = self._cue_finder.find_goal_cues(walk, search_start)
        if not cues or leg.end_index - leg.start_index < 2:
            return []
        sentences = []
        if passed_indices:
            substitutions = self._sample_substitutions(leg, len(passed_indices), rng)
            sentences.append(sample_phrase(rng, "pass_junctions", **substitutions))
        return [*sentences, self._describe_cue("stop_at_landmark", cues, rng)]

    def describe_goal_by_count(
        self, walk: Walk, moves_to_junction: float, rng: random.Random
    ) -> list[str]:
        """Describe the goal of `walk` by counting junctions and steps; empty if no template fits.

        `moves_to_junction` is the distance from the goal onwards to the next junction.
        """
        leg = walk.legs[-1]
        junction_count = len(leg.junction_indices)
        step_count = leg.end_index - max([leg.start_index, *leg.junction_indices])
        if not step_count and junction_count > 1 and rng.random() < _STOP_AT_NTH_PROBABILITY:
            substitutions = self._sample_substitutions(leg, junction_count, rng)
            return [sample_phrase(rng, "stop_at_nth", **substitutions)]

        passed_count = junction_count if step_count else junction_count - 1
        substitutions = self._sample_substitutions(leg, passed_count, rng)
        leg_start_event = "turning" if leg.start_index else "the start"
        substitutions["event"] = "crossing" if passed_count else leg_start_event
        step_words = [str(step_count), *CARDINALS[step_count : step_count + 1]]
        if self._poi_names and step_count <= _MAX_VAGUE_STEP_COUNT:
            step_words += ["a few", "a couple of"]
        substitutions["step_count"] = rng.choice(step_words)
        is_applicable = {
            "stop_at_next": step_count == 0,
            "stop_after_one_step": step_count == 1,
            "stop_before_next": step_count > 1 and moves_to_junction == 1,
            "stop_halfway": step_count > 2 and abs(moves_to_junction - step_count) <= 1,
            "stop_after_steps": 1 < step_count <= _MAX_STEP_COUNT,
        }
        if not (template_names := [name for name in is_applicable if is_applicable[name]]):
            return []
        stop_sentence = sample_phrase(rng, rng.choice(template_names), **substitutions)
        sentences = [sample_phrase(rng, "pass_junctions", **substitutions)] if passed_count else []
        return [
            *sentences,
            *self._sample_poi_sentences(rng),
            stop_sentence,
            *self._sample_poi_sentences(rng),
        ]

    def _sample_substitutions(
        self, leg: Leg, passed_count: int, rng: random.Random
    ) -> dict[str, Any]:
        """Return the template substitutions for `leg`, after `passed_count` of its junctions."""
        noun = rng.choice(_HUMAN_JUNCTION_NOUNS if self._poi_names else _JUNCTION_NOUNS)
        plural_noun = "sets of lights" if noun == "set of lights" else f"{noun}s"
        determiner = rng.choice(("", "", "the next ", "the first "))
        passed_phrases = [f"{determiner}{_sample_cardinal(passed_count, rng)} {plural_noun}"]
        if passed_count == 1:
            determiners = ("one", "1", "the", "the next", "the first")
            passed_phrases = [f"{determiner} {noun}" for determiner in determiners]
        return {
            "turn_side": leg.turn_side,
            "junction": noun,
            "nth": _sample_ordinal(len(leg.junction_indices), rng, "first"),
            "block_count": _sample_cardinal(len(leg.junction_indices), rng),
            "passed_nth": _sample_ordinal(passed_count, rng, "next"),
            "passed": rng.choice(passed_phrases),
            "poi_clause": lambda: self._sample_poi_clause(rng),  # Sampled at each occurrence.
        }

    def _sample_poi_clause(self, rng: random.Random) -> str:
        if self._poi_names and rng.random() < _POI_CLAUSE_PROBABILITY:
            return sample_phrase(rng, "poi_clause", poi=rng.choice(self._poi_names))
        return ""

    def _sample_poi_sentences(self, rng: random.Random) -> list[str]:
        if self._poi_names and rng.random() < _POI_SENTENCE_PROBABILITY:
            return [sample_phrase(rng, "poi_sentence", poi=rng.choice(self._poi_names))]
        return []

    def _describe_cue(
        self, template_name: str, cues: list[Cue], rng: random.Random, **substitutions: object
    ) -> str:
        """Expand a template named `template_name` with a random one of `cues`."""
        cue = rng.choice(cues)
        name = rng.choice(self._landmark_types[cue.type_index].list_names())
        return sample_phrase(
            rng,
            template_name,
            landmark=name,
            a_landmark=add_indefinite_article(name),
            landmark_side=cue.side,
            **substitutions,
        )


def join_sentences(sentences: Sequence[str]) -> str:
    """Join `sentences` with full stops, and correct their capitals and articles.

    >>> join_sentences(["go to a intersection", "stop"])
    'Go to an intersection. Stop.'
    """
    text = re.sub(r"\ba (?=intersection)", "an ", ". ".join(sentences) + ".")
    return re.sub(r"(^|\. )([a-z])", lambda match: match[1] + match[2].upper(), text)


def _sample_cardinal(number: int, rng: random.Random) -> str:
    """Return `number` as a word or as a digit."""
    return rng.choice((CARDINALS[number], str(number)))


def _sample_ordinal(number: int, rng: random.Random, first_synonym: str) -> str:
    """Return the ordinal of `number`; sometimes abbreviated or, for 1, as `first_synonym`."""
    abbreviation = f"{number}{('st', 'nd', 'rd', 'th')[min(number, 4) - 1]}"
    word = ORDINALS[number - 1]
    return rng.choice((word, word, first_synonym if number == 1 else abbreviation))
