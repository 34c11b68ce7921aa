"""The line between long work and whoever waits for it: progress one way, a stop the other."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any, Self

_enclosing: ContextVar[tuple["Monitor", ...]] = ContextVar("monitors", default=())


class Monitor:
    """Shows the progress of a fit, and stops its other threads when it is interrupted.

    Leaving it as a context manager closes it. That stops every fit that was started through
    `run`, on any thread, and waits until they have stopped.
    """

    def __init__(self, verbose: bool = False, description: str = "SMO") -> None:
        self._closed = False
        self._outer = _enclosing.get()
        self._running: list[threading.Lock] = []
        self._bar: Any = None
        if verbose:
            from tqdm import tqdm  # plain text reads the same in a terminal and in a notebook

            self._bar = tqdm(desc=description, unit=" steps", unit_scale=True)

    def report(self, steps: int, gap: float) -> None:
        """Count ``steps`` more steps. A solver calls this at least every fraction of a second."""
        for monitor in (self, *_enclosing.get()):
            if monitor._closed:
                raise CancelledError
        if self._bar is not None and steps:
            self._bar.set_postfix_str(f"optimality gap {max(gap, 0):.3g}", refresh=False)
            self._bar.update(steps)

    def run(self, task: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Call ``task``, from any thread, as a part of the work that this monitor watches."""
        with (running := threading.Lock()):
            self._running.append(running)
            token = _enclosing.set((*self._outer, *_enclosing.get(), self))
            try:
                self.report(0, 0.0)
                return task(*arguments, **keywords)
            finally:
                _enclosing.reset(token)

    def close(self) -> None:
        """End the fit."""
        self._closed = True
        if self._bar is not None:
            self._bar.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        for running in self._running:
            with running:
                pass

    def __repr__(self) -> str:
        return "Monitor()"

    def __reduce__(self) -> tuple:
        return Monitor, ()  # another process is stopped by whatever started it
