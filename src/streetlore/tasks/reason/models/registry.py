"""The class of each agent, by name."""

from collections.abc import Mapping

from streetlore.tasks.reason.config import AgentName, ReasonRun
from streetlore.tasks.reason.models.base import Agent
from streetlore.tasks.reason.models.baseline import MajorityBaseline
from streetlore.tasks.reason.models.encoder_baselines import (
    CnnRnnBaseline,
    FeaturesRnnBaseline,
    ImageOnlyBaseline,
    TextOnlyBaseline,
)
from streetlore.tasks.reason.models.maxent import (
    MaxEntBaseline,
    MaxEntNoCountsBaseline,
    MLPBaseline,
)
from streetlore.tasks.reason.models.module_network import ModuleNetworkBaseline
from streetlore.tasks.reason.models.reasoner import Reasoner

AGENT_TYPES: Mapping[AgentName, type[Agent]] = {
    "majority": MajorityBaseline,
    "text": TextOnlyBaseline,
    "image": ImageOnlyBaseline,
    "maxent": MaxEntBaseline,
    "maxent-no-counts": MaxEntNoCountsBaseline,
    "mlp": MLPBaseline,
    "features-rnn": FeaturesRnnBaseline,
    "cnn-rnn": CnnRnnBaseline,
    "nmn": ModuleNetworkBaseline,
    "reasoner": Reasoner,
}


def build_network(run: ReasonRun) -> Agent:
    """Return the untrained agent that `run` describes."""
    return AGENT_TYPES[run.config.agent](run.config, run.metadata)
