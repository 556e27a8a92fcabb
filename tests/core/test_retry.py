"""The retry policy, with `time.sleep` replaced by a recorder."""

import time
from unittest.mock import Mock

import pytest

from streetlore.core.retry import AttemptError, RetryPolicy

POLICY = RetryPolicy(max_attempt_count=5, initial_delay_s=0.5, backoff_factor=3, max_delay_s=10)


@pytest.fixture
def delays_s(monkeypatch):
    recorded_s = []
    monkeypatch.setattr(time, "sleep", recorded_s.append)
    return recorded_s


def test_transient_errors_are_retried_until_success(delays_s):
    send_request = Mock(side_effect=[AttemptError("busy"), AttemptError("busy"), "body"])

    assert POLICY.call_with_retries(send_request) == "body"
    assert delays_s == [0.5, 1.5]


def test_last_error_is_raised_after_capped_exponential_backoff(delays_s):
    send_request = Mock(side_effect=[AttemptError(f"attempt {index}") for index in range(1, 9)])

    with pytest.raises(AttemptError, match="attempt 5"):
        POLICY.call_with_retries(send_request)

    assert delays_s == [0.5, 1.5, 4.5, 10]


@pytest.mark.parametrize(
    ("retry_after", "expected_delay_s"),
    [("0", 0), ("7", 7), ("9" * 5000, 10), ("-1", 0.5), ("Wed, 21 Oct 2026 07:28:00 GMT", 0.5)],
    ids=["zero", "seconds", "over_cap", "negative", "date"],
)
def test_retry_after_seconds_override_backoff(delays_s, retry_after, expected_delay_s):
    send_request = Mock(side_effect=[AttemptError("HTTP 429", retry_after=retry_after), "body"])

    POLICY.call_with_retries(send_request)

    assert delays_s == [expected_delay_s]


@pytest.mark.parametrize("error", [AttemptError("HTTP 401", is_transient=False), KeyError("key")])
def test_permanent_error_is_not_retried(delays_s, error):
    send_request = Mock(side_effect=error)

    with pytest.raises(type(error)):
        POLICY.call_with_retries(send_request)

    assert (send_request.call_count, delays_s) == (1, [])
