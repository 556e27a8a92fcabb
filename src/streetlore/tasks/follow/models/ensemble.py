"""An ensemble of pilots that are trained independently and decide together.

On a thousand human-written routes, one pilot stops improving after a few minutes, and pilots with
different initial weights make different errors. The training time is better shared among three.
"""

import torch
from torch import Tensor, nn

from streetlore.tasks.follow.config import FollowConfig, FollowMetadata
from streetlore.tasks.follow.models.base import FollowPolicy
from streetlore.tasks.follow.models.instructions import EncodedInstructions
from streetlore.tasks.follow.models.pilot import Pilot, PilotOutput
from streetlore.training.rollout import ModelInputs


class PilotEnsemble(FollowPolicy):
    """`config.member_count` pilots without images. In training, each batch goes to one of them."""

    action_space = Pilot.action_space
    tracker_type = Pilot.tracker_type

    def __init__(self, config: FollowConfig, metadata: FollowMetadata) -> None:
        super().__init__()
        self._pilots = [Pilot(config, metadata) for _ in range(config.member_count)]
        self.members = nn.ModuleList(self._pilots)  # Registers them; `_pilots` retains their type.
        self.recurrent_state_size = sum(pilot.recurrent_state_size for pilot in self._pilots)

    def get_member(self, index: int) -> Pilot:
        """Return the pilot at `index`."""
        return self._pilots[index]

    def encode_instructions(self, text_inputs: ModelInputs) -> list[EncodedInstructions]:
        """Return each member's encoding of `text_inputs`."""
        return [pilot.encode_instructions(text_inputs) for pilot in self._pilots]

    def forward(
        self, instructions: list[EncodedInstructions], inputs: ModelInputs, recurrent_state: Tensor
    ) -> PilotOutput:
        """Average the members' probabilities for `instructions` and `inputs`."""
        states = recurrent_state.chunk(len(self._pilots), dim=-1)
        outputs: list[PilotOutput] = [
            pilot(encoding, inputs, state)
            for pilot, encoding, state in zip(self._pilots, instructions, states, strict=True)
        ]
        return PilotOutput(
            logits=_average_distributions([output.logits for output in outputs]),
            goal_log_probabilities=_average_distributions(
                [output.goal_log_probabilities for output in outputs]
            ),
            recurrent_state=torch.cat([output.recurrent_state for output in outputs], dim=-1),
        )

    def select_actions(self, output: PilotOutput, copy_count: int) -> Tensor:
        """Apply `Pilot.select_actions` to the averaged `output`."""
        return self._pilots[0].select_actions(output, copy_count)

    def compute_action_probabilities(self, output: PilotOutput, copy_count: int) -> Tensor:
        """Apply `Pilot.compute_action_probabilities` to the averaged `output`."""
        return self._pilots[0].compute_action_probabilities(output, copy_count)


def _average_distributions(logits: list[Tensor]) -> Tensor:
    """Return the log of the mean softmax of the members' `logits`."""
    return torch.stack(logits).softmax(dim=-1).mean(dim=0).log()
