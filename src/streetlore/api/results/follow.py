"""The results of `follow generate` and `follow run`."""

from typing import TypedDict

from streetlore.tasks.follow.results import PredictionDetails


class FollowGenerateResult(TypedDict):
    """A file of generated routes.

    Attributes:
        out: Its path.
        routes: The number of routes in it.
        mean_panoramas: The mean number of panoramas in a route.
    """

    out: str
    routes: int
    mean_panoramas: float


class FollowRunResult(PredictionDetails):
    """A file of predicted paths, with the keys of `PredictionDetails`.

    Attributes:
        out: Its path.
        routes: The number of paths in it.
        fingerprint: The world's fingerprint.
    """

    out: str
    routes: int
    fingerprint: str
