"""Building the network that a run describes."""

from streetlore.landmarks.vocabulary import LandmarkType
from streetlore.tasks.locate.config import LocateRun
from streetlore.tasks.locate.models.base import LocatorNetwork
from streetlore.tasks.locate.models.lingunet import LingUNet
from streetlore.tasks.locate.models.pointer import PointerNetwork


def build_network(run: LocateRun) -> LocatorNetwork:
    """Return the untrained network of `run`."""
    config, metadata = run.config, run.metadata
    if config.agent == "pointer":
        return PointerNetwork(
            config.pointer,
            config.detector,
            len(metadata.vocabulary),
            metadata.grid_shape,
            [LandmarkType(*fields) for fields in metadata.landmark_types],
        )
    return LingUNet(
        config.lingunet,
        len(metadata.vocabulary),
        metadata.grid_shape,
        metadata.feature_spec.vertical_span,
        is_ring=config.agent == "ring",
        ignores_text=config.agent == "blind",
    )
