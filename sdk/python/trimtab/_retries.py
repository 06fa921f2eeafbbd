"""Keeps a lasting failure from flooding either its peer or the log."""

import logging
import random

_log = logging.getLogger("trimtab")

_LONGEST_SECONDS = 5.0
# A peer may put something new in every message.
_MAX_CAUSES = 100


class Backoff:
    """Delays that double, with jitter so that pods do not return all at once."""

    def __init__(self, first: float = 0.1) -> None:
        self._first = self._next = first

    def delay(self) -> float:
        """Returns the seconds to wait after one more failure."""
        delay, self._next = self._next, min(2 * self._next, _LONGEST_SECONDS)
        return delay * random.uniform(0.5, 1)

    def reset(self) -> None:
        """Starts over, after a success."""
        self._next = self._first


class Complaints:
    """Logs each cause once, until `reset`."""

    def __init__(self) -> None:
        self._causes: set[str] = set()

    def add(self, cause: object) -> None:
        """Logs `cause` if it is new."""
        if str(cause) in self._causes:
            return
        if len(self._causes) >= _MAX_CAUSES:
            self._causes.clear()
        self._causes.add(str(cause))
        _log.warning("will retry: %s", cause)

    def reset(self) -> None:
        """Starts over, after a success."""
        self._causes.clear()
