"""The result of `demo`."""

from streetlore.tasks.courier.results import CourierScoreResult


class DemoResult(CourierScoreResult):
    """The scores of the demo's courier, and its files.

    Attributes:
        run: The run directory.
        film: The video of one episode.
    """

    run: str
    film: str
