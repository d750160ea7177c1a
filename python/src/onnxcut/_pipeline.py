"""Pass items through a row of functions, each in a thread of its own."""

from __future__ import annotations

import atexit
import contextlib
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

# How soon a waiting thread sees that the pipeline was stopped. An item wakes it at once.
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class _End:
    """Follows the last item, with the error that cut the items short, if any."""

    error: BaseException | None = None


class _Link(Generic[T]):
    """A bounded queue between two threads, which both give up once the pipeline is stopped."""

    def __init__(self, size: int, stopped: threading.Event) -> None:
        self._queue: queue.Queue[T | _End] = queue.Queue(size)
        self._stopped = stopped

    def fill(self, items: Iterable[T]) -> None:
        """Send all the items. An error follows those before it, so that their results still come out."""
        try:
            for item in items:
                if not self._put(item):
                    return
        except BaseException as error:
            self._put(_End(error))
        else:
            self._put(_End())

    def _put(self, item: T | _End) -> bool:
        while not self._stopped.is_set():
            with contextlib.suppress(queue.Full):
                self._queue.put(item, timeout=_POLL_SECONDS)
                return True
        return False

    def __iter__(self) -> Iterator[T]:
        while not self._stopped.is_set():
            try:
                item = self._queue.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if not isinstance(item, _End):
                yield item
            elif item.error is None:
                return
            else:
                raise item.error


def pipeline(items: Iterable[T], functions: Sequence[Callable[[T], T]], queue_size: int) -> Generator[T, None, None]:
    """Yield each item, in order, after all the functions. The threads end with the generator."""
    stopped = threading.Event()
    link = _Link[T](queue_size, stopped)
    reader = threading.Thread(target=link.fill, args=[items], name="onnxcut reader", daemon=True)
    workers = []
    for function in functions:
        results = map(function, link)
        link = _Link[T](queue_size, stopped)
        workers.append(threading.Thread(target=link.fill, args=[results], name="onnxcut worker", daemon=True))

    def stop() -> None:
        stopped.set()
        for worker in workers:
            if worker.is_alive():
                worker.join()

    atexit.register(stop)  # a thread that is inside a runtime when Python ends would abort the process
    try:
        for thread in [*workers, reader]:
            thread.start()
        yield from link
    finally:
        stop()
        atexit.unregister(stop)
        if reader.is_alive():
            reader.join(timeout=10 * _POLL_SECONDS)  # it may wait for good in the caller's iterator, as on a camera
