"""The smallest task that the training loop accepts: it fits the line y = 3x - 1."""

from typing import Annotated, Literal

import torch
from pydantic import Field

from streetlore.core.validation import FrozenModel
from streetlore.training.config import RESUMABLE, TrainConfig
from streetlore.training.loop import train_network
from streetlore.training.noise import Dropout
from streetlore.training.runs import Run
from streetlore.training.schema import RunSchema
from streetlore.training.stage import LossOutput, Stage
from streetlore.training.supervised import SupervisedSource

BATCH_SIZE = 16


class ToyModelConfig(FrozenModel):
    width: int = Field(default=4, ge=1)
    depth: int = Field(default=2, ge=1)


class ToyConfig(TrainConfig):
    OPTION_PATHS = {"model_width": "model.width"}  # noqa: RUF012

    method: Literal["regression", "ranking"] = "regression"
    augment: bool = True
    batch_size: Annotated[int, RESUMABLE] = BATCH_SIZE
    model: ToyModelConfig = ToyModelConfig(depth=3)

    def get_gpu_preset(self):
        return {"batch_size": 8 * BATCH_SIZE}


class ToyMetadata(FrozenModel):
    data_digest: str | None = None


TOY_SCHEMA = RunSchema(
    task="toy", config_type=ToyConfig, metadata_type=ToyMetadata, data_fields=["data_digest"]
)


class RegressionDataset:
    """Groups of three batches of inputs."""

    def sample_batches(self, rng, _progress):
        return rng.normal(size=(3, BATCH_SIZE, 1)).astype("float32")


def build_network(_run, dropout=0):
    layers = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1, bias=False), Dropout(dropout)
    return torch.nn.Sequential(*layers)


def create_regression_source(shard):
    def compute_batch_loss(batch):
        inputs = torch.from_numpy(batch)
        return LossOutput(((shard.network(inputs) - (3 * inputs - 1)) ** 2).mean(), BATCH_SIZE, {})

    return SupervisedSource(shard, RegressionDataset(), compute_batch_loss)


def create_run(path, max_updates=10, data_digest=None, worlds=(), **options):
    config = ToyConfig.from_options(max_updates=max_updates, device="cpu", **options)
    metadata = ToyMetadata(data_digest=data_digest)
    return Run.create_or_resume(TOY_SCHEMA, path, config, metadata, worlds)


def make_stage(create_source=create_regression_source, **options):
    return Stage(
        name="fit",
        create_source=create_source,
        learning_rate=0.1,
        batch_setting="batch_size",
        **options,
    )


def train_run(run, **stage_options):
    """Return the trained network and the `TrainResult`."""
    network = run.initialize_network(build_network)
    return network, train_network(run, network, [make_stage(**stage_options)])
