"""Handling SIGTERM and SIGHUP like Ctrl-C, so that cleanup code runs."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

_TERMINATION_SIGNALS = [
    signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Raise `KeyboardInterrupt` in the block on SIGTERM or SIGHUP, and deliver the signal after it.

    A signal that the program already handles or ignores keeps its handler.
    """
    signal_numbers = [
        signal_number
        for signal_number in _TERMINATION_SIGNALS
        if signal.getsignal(signal_number) == signal.SIG_DFL
    ]
    with _intercept_signals(signal_numbers, raises_interrupt=True):
        yield


@contextmanager
def defer_interruption() -> Iterator[Sequence[int]]:
    """Defer SIGTERM, SIGHUP and SIGINT until the block has ended.

    A long block polls the yielded sequence, which grows by each signal received, and ends early.
    """
    signal_numbers = [*_TERMINATION_SIGNALS, signal.SIGINT]
    with _intercept_signals(signal_numbers, raises_interrupt=False) as received_signals:
        yield received_signals


@contextmanager
def _intercept_signals(
    signal_numbers: list[signal.Signals], *, raises_interrupt: bool
) -> Iterator[Sequence[int]]:
    """Catch `signal_numbers` in the block, and deliver the first to its own handler afterwards.

    With `raises_interrupt`, that first signal also raises `KeyboardInterrupt` in the block.
    """
    received_signals: list[int] = []

    def record_signal(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        # A second signal must not interrupt the cleanup.
        if raises_interrupt and len(received_signals) == 1:
            raise KeyboardInterrupt

    is_main_thread = threading.current_thread() is threading.main_thread()
    # A handler of None was set outside Python, and could not be restored.
    signal_numbers = [
        signal_number
        for signal_number in signal_numbers
        if is_main_thread and signal.getsignal(signal_number) is not None
    ]
    previous_handlers = {
        signal_number: signal.signal(signal_number, record_signal)
        for signal_number in signal_numbers
    }
    try:
        yield received_signals
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        if received_signals:
            signal.raise_signal(received_signals[0])
