"""A run's metrics over time, in TensorBoard's format."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import torch
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch import Tensor

from streetlore.formats.files import attribute_errors_to

_WRITE_INTERVAL_S = 2.0
_ALWAYS_FINITE_NAMES = ("loss", "gradient_norm")


class MetricLog:
    """Averages metrics and appends them to a new event file in `directory` every few seconds.

    With a `directory` of None, nothing is written.

    Attributes:
        latest_means: The last written mean of each metric, by its tag `STAGE/NAME`.
    """

    def __init__(self, directory: Path | None) -> None:
        self._path = None
        if directory:
            directory.mkdir(exist_ok=True)
            seconds, nanoseconds = divmod(time.time_ns(), 10**9)
            self._path = directory / f"events.out.tfevents.{seconds:010d}.{nanoseconds:09d}"
        self._append_event(Event(wall_time=time.time(), file_version="brain.Event:2"))
        self._unread_names: list[str] = []
        self._unread_values: list[Tensor] = []
        self._values_by_tag = defaultdict[str, list[float]](list)
        self._last_write_s = time.monotonic()
        self.latest_means: dict[str, float] = {}

    @property
    def unread_count(self) -> int:
        """The number of updates whose metrics are still on the device."""
        return len(self._unread_values)

    def add_update(self, metrics: Mapping[str, Tensor]) -> None:
        """Copy one update's scalar `metrics`, without waiting for their device."""
        self._unread_names += metrics
        self._unread_values.append(torch.stack([value.float() for value in metrics.values()]))

    def read_updates(self, stage_name: str, frame_count: int, *, should_write: bool) -> bool:
        """Fetch the unread metrics, and return whether every loss and gradient was finite.

        Their means are written under `stage_name` at the step `frame_count`, if `should_write` or
        if the last ones are a few seconds old.
        """
        values = torch.cat(self._unread_values).tolist()
        names, self._unread_names, self._unread_values = self._unread_names, [], []
        for name, value in zip(names, values, strict=True):
            if math.isfinite(value):
                self._values_by_tag[f"{stage_name}/{name}"].append(value)
            elif name in _ALWAYS_FINITE_NAMES:
                return False
        if should_write or time.monotonic() - self._last_write_s >= _WRITE_INTERVAL_S:
            means = {tag: sum(series) / len(series) for tag, series in self._values_by_tag.items()}
            self.write_means(means, frame_count)
            self._values_by_tag.clear()
        return True

    def write_means(self, means: Mapping[str, float], frame_count: int) -> None:
        """Write `means`, which are keyed by tag, at the step `frame_count`."""
        values = [Summary.Value(tag=tag, simple_value=mean) for tag, mean in means.items()]
        summary = Summary(value=values)
        self._append_event(Event(wall_time=time.time(), step=frame_count, summary=summary))
        self.latest_means |= means
        self._last_write_s = time.monotonic()

    def _append_event(self, event: Event) -> None:
        if self._path:
            # Not through TensorBoard's own writer, whose thread fails silently on a full disk.
            with attribute_errors_to(self._path), self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
