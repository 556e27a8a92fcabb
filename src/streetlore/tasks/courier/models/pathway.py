"""The locale pathway: all of an agent's parameters that are specific to one city."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streetlore.tasks.courier.config import CourierConfig, ModelConfig
from streetlore.tasks.courier.models.goal_embedding import GoalEmbedding
from streetlore.tasks.courier.simulation.navigation_graph import ACTION_SETS, CELL_COUNT
from streetlore.training.recurrent import EpisodicLSTM
from streetlore.training.rollout import ModelInputs
from streetlore.world.transitions import HEADING_COUNT

ACTION_COUNT = len(ACTION_SETS["fast_rotate"].turn_steps)


class BilinearActionHead(nn.Module):
    """Scores each action as the dot product of an embedding of the view and one of the goal.

    Because of this factorisation, pretraining labels one view against many goals at about the
    cost of one. An auxiliary head predicts the landmark weights and the heading of the view.
    """

    def __init__(self, config: ModelConfig, landmark_count: int) -> None:
        super().__init__()
        self._scale = config.action_head_scale
        self.hidden = nn.Linear(config.feature_size, config.action_head_size)
        self.action_embedding = nn.Linear(
            config.action_head_size, ACTION_COUNT * config.goal_embedding_size
        )
        self.pose_head = nn.Linear(config.action_head_size, landmark_count + HEADING_COUNT)
        nn.init.kaiming_normal_(self.hidden.weight, nonlinearity="relu")

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Embed (..., feature_size) `features` of views.

        Returns:
            (..., actions, goal_embedding_size) action embeddings, and the hidden activations that
            `predict_pose` takes.
        """
        hidden = self.hidden(features).relu()
        return self._scale * self.action_embedding(hidden).unflatten(-1, (ACTION_COUNT, -1)), hidden

    def predict_pose(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return (..., landmark_count) position logits and (..., 16) heading logits of `hidden`."""
        logits = self.pose_head(hidden).float()
        return logits[..., :-HEADING_COUNT], logits[..., -HEADING_COUNT:]


class LocalePathway(nn.Module):
    """An LSTM over the view and the goal, with a heading head and two position probes.

    Args:
        config: The run's settings. Guided runs get an action head, and every agent except GoalNav
            gets a bottleneck.
        landmark_count: The number of landmarks in the city.
        extra_input_size: The LSTM's inputs besides the view's features and the goal's embedding.
    """

    def __init__(self, config: CourierConfig, landmark_count: int, extra_input_size: int) -> None:
        super().__init__()
        model = config.model
        self._probe_stride = model.probe_stride
        self.goal_embedding = GoalEmbedding(
            config.goal_code, landmark_count, model.goal_embedding_size
        )
        is_guided = config.method == "guided"
        self.action_head = BilinearActionHead(model, landmark_count) if is_guided else None
        input_size = model.feature_size + model.goal_embedding_size + extra_input_size
        self.lstm = EpisodicLSTM(
            input_size, model.lstm_size, is_stepwise=config.rollout.keep_on_device
        )
        has_bottleneck = config.agent != "goalnav"
        self.bottleneck = (
            nn.Linear(model.lstm_size, model.bottleneck_size) if has_bottleneck else None
        )
        self.heading_head = _build_classifier(model.lstm_size, HEADING_COUNT)
        self.agent_cell_head = _build_classifier(model.lstm_size, CELL_COUNT)
        self.goal_cell_head = _build_classifier(model.lstm_size, CELL_COUNT)

    def compute_auxiliary_losses(
        self, lstm_outputs: Tensor, labels: ModelInputs
    ) -> dict[str, Tensor]:
        """Return the three heads' losses for (T, B, lstm_size) `lstm_outputs` and (T, B) `labels`.

        Only the heading loss has a gradient into the LSTM. The probes read detached outputs, and
        skip steps because consecutive ones are nearly redundant.
        """
        probed_steps = slice(None, None, self._probe_stride)
        probe_inputs = lstm_outputs[probed_steps].detach()
        logits_and_targets = {
            "heading": (self.heading_head(lstm_outputs), labels["yaw_label"]),
            "agent_cell": (
                self.agent_cell_head(probe_inputs),
                labels["latlng_label"][probed_steps],
            ),
            "goal_cell": (self.goal_cell_head(probe_inputs), labels["goal_label"][probed_steps]),
        }
        return {
            name: functional.cross_entropy(logits.flatten(0, 1), torch.flatten(targets))
            for name, (logits, targets) in logits_and_targets.items()
        }


def _build_classifier(input_size: int, class_count: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(input_size, input_size), nn.ReLU(), nn.Linear(input_size, class_count)
    )
