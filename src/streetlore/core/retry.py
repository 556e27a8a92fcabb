"""The retry policy for HTTP requests: exponential backoff that honours `Retry-After`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import tenacity

from streetlore.core.errors import StreetloreError

# Request timeout, rate limit, and the server errors that an overloaded service or gateway returns.
TRANSIENT_STATUS_CODES = frozenset({408, 429, 500, 502, 503, 504})

_Result = TypeVar("_Result")


class AttemptError(StreetloreError):
    """One attempt at a request failed. The message states the cause.

    Attributes:
        is_transient: Whether another attempt may succeed.
        retry_after_s: The delay in the response's `Retry-After` header. None if the header is
            absent or holds a date.
    """

    def __init__(self, cause: str, *, is_transient: bool = True, retry_after: str = "") -> None:
        super().__init__(cause)
        self.is_transient = is_transient
        self.retry_after_s = float(retry_after) if retry_after.isdecimal() else None


@dataclass(frozen=True, slots=True, kw_only=True)
class RetryPolicy:
    """How often a request is attempted, and the delays between the attempts.

    Attributes:
        max_attempt_count: Including the first attempt.
        initial_delay_s: The delay after the first failure.
        backoff_factor: The ratio of each delay to the previous one.
        max_delay_s: The upper bound of every delay, including one that the server requests.
    """

    max_attempt_count: int
    initial_delay_s: float
    backoff_factor: float
    max_delay_s: float

    def call_with_retries(self, send_request: Callable[[], _Result]) -> _Result:
        """Return the result of `send_request`, repeating it after each transient `AttemptError`.

        Raises:
            AttemptError: The first one that is not transient, or that of the last attempt.
                Exceptions of other types propagate without a retry.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_transient),
            stop=tenacity.stop_after_attempt(self.max_attempt_count),
            wait=self._compute_delay_s,
            sleep=time.sleep,
            reraise=True,
        )
        return retrying(send_request)

    def _compute_delay_s(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, AttemptError) and error.retry_after_s is not None:
            return min(error.retry_after_s, self.max_delay_s)
        backoff = tenacity.wait_exponential(
            multiplier=self.initial_delay_s, exp_base=self.backoff_factor, max=self.max_delay_s
        )
        return backoff(state)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, AttemptError) and error.is_transient
