"""The thread that runs all model work except keystrokes, in short time slices."""

import asyncio
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

import torch

from unrolled.app import limits
from unrolled.app.errors import ServerBusyError

TIME_SLICE_SECONDS = 0.02
REDUCED_THREADS_SECONDS = 3
SHUTDOWN_TIMEOUT_SECONDS = 1
DEFAULT_QUEUE = "default"


def run_time_slice[Result](steps: Iterator[Result | None]) -> tuple[Result | None, bool]:
    """Advance `steps` to its next result, or to its first pause after TIME_SLICE_SECONDS.

    Returns the result, if there is one, and whether `steps` is exhausted.
    """
    deadline = monotonic() + TIME_SLICE_SECONDS
    for result in steps:
        if result is not None or monotonic() >= deadline:
            return result, False
    return None, True


@dataclass
class _Job:
    function: Callable[[], Any]
    uses_half_threads: bool
    submit_time: float = field(default_factory=monotonic)
    future: Future[Any] = field(default_factory=Future)

    def run(self) -> None:
        if self.future.set_running_or_notify_cancel():
            try:
                self.future.set_result(self.function())
            except Exception as error:
                self.future.set_exception(error)


class Worker:
    """Serves named FIFO queues round-robin, so a backlog in one delays another by one job.

    One thread is enough, because PyTorch parallelizes each operation over the cores.
    """

    def __init__(self) -> None:
        self._queues: OrderedDict[str, deque[_Job]] = OrderedDict()  # only the non-empty ones
        self._condition = threading.Condition()
        self._is_closed = False
        self._thread_count = torch.get_num_threads()
        self._reduced_until = 0.0
        # A daemon, so that a running job cannot keep the process alive.
        self._thread = threading.Thread(target=self._serve, name="worker", daemon=True)
        self._thread.start()

    def check_admission(self, queue: str = DEFAULT_QUEUE) -> None:
        """Raise ServerBusyError if `queue` is too long to take a new request."""
        with self._condition:
            jobs = self._queues.get(queue)
            if jobs and monotonic() - jobs[0].submit_time > limits.MAX_JOB_WAIT_SECONDS:
                raise ServerBusyError

    async def run[Result](
        self,
        function: Callable[[], Result],
        queue: str = DEFAULT_QUEUE,
        is_first: bool = False,
        uses_half_threads: bool = False,
    ) -> Result:
        """Return the result of `function`. It never starts if the caller is cancelled first.

        With `is_first`, the job goes to the front of `queue`.
        """
        job = _Job(function, uses_half_threads)
        with self._condition:
            jobs = self._queues.setdefault(queue, deque())
            jobs.insert(0 if is_first else len(jobs), job)
            self._condition.notify()
        result: Result = await asyncio.wrap_future(job.future)
        return result

    def reduce_thread_count(self) -> None:
        """Leave one core to the keystroke thread for the next REDUCED_THREADS_SECONDS."""
        self._reduced_until = monotonic() + REDUCED_THREADS_SECONDS

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join(SHUTDOWN_TIMEOUT_SECONDS)

    def _serve(self) -> None:
        while job := self._wait_for_job():
            thread_count = max(1, self._thread_count - (monotonic() < self._reduced_until))
            if job.uses_half_threads:
                thread_count = max(1, self._thread_count // 2)
            if thread_count != torch.get_num_threads():
                torch.set_num_threads(thread_count)
            job.run()
            del job  # its result may be large

    def _wait_for_job(self) -> _Job | None:
        with self._condition:
            self._condition.wait_for(lambda: self._queues or self._is_closed)
            if self._is_closed:
                return None
            queue, jobs = self._queues.popitem(last=False)
            job = jobs.popleft()
            if jobs:
                self._queues[queue] = jobs
            return job
