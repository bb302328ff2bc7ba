"""One WebSocket connection, on which each request supersedes the one before."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic

from fastapi import WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError

from unrolled.app import limits
from unrolled.app.errors import ServerBusyError, UnavailableError
from unrolled.app.scheduling.memory import RETRY_SECONDS, MemoryBudget, Reservation
from unrolled.app.scheduling.worker import Worker, run_time_slice
from unrolled.app.schemas.common import WebSocketRequest, format_validation_error
from unrolled.models.errors import InputError

logger = logging.getLogger(__name__)

SMALL_FRAME_BYTES = 2**16  # frames up to this size are sent without a memory reservation


class WebSocketSession[Request: WebSocketRequest]:
    """Sends the frames that `answer` yields for a request, until a newer request arrives.

    `answer` runs on the worker in time slices, and yields None wherever it can pause. A request
    starts once `estimate_memory(request)` bytes are free. A connection has at most one queued job
    and one unsent frame, however fast or slow its client is.
    """

    is_single_frame = False  # if set, a request that has started is never interrupted
    uses_half_threads = False  # of PyTorch's

    def __init__(
        self,
        socket: WebSocket,
        schema: type[Request],
        answer: Callable[[Request], Iterator[bytes | None]],
        estimate_memory: Callable[[Request], int] = lambda _: 0,
    ) -> None:
        self.socket, self.schema = socket, schema
        self.answer, self.estimate_memory = answer, estimate_memory
        self.worker: Worker = socket.app.state.worker
        self.budget: MemoryBudget = socket.app.state.memory_budget
        self.queue_name: str = socket.scope["path"]
        self.requests: asyncio.Queue[Request] = asyncio.Queue(1)  # the newest, until it starts
        self.request: Request  # the one being answered
        # A request that is superseded while queued passes its turn on, or a fast sender would
        # return to the back of the queue with every keystroke.
        self._has_unused_turn = False
        self._frames: Iterator[bytes | None] | None = None

    async def run(self) -> None:
        state = self.socket.app.state
        state.websocket_counts[self.queue_name] += 1
        try:
            await self.socket.accept()
            if state.websocket_counts[self.queue_name] > limits.MAX_WEBSOCKETS:
                await self.socket.close(status.WS_1013_TRY_AGAIN_LATER, str(ServerBusyError()))
                return
            # A disconnect must not raise inside the group: if the server cancels this task at the
            # same time, TaskGroup replaces that cancellation with one that anyio cannot match.
            async with asyncio.TaskGroup() as tasks:
                replies = tasks.create_task(self._send_replies())
                await self._receive_requests()
                replies.cancel()
        except WebSocketDisconnect:
            pass
        finally:
            state.websocket_counts[self.queue_name] -= 1
            if not state.websocket_counts.total():
                state.trace_cache.clear()

    def take_newest_request(self) -> Request:
        """Switch to a newer request, if one has arrived, and return the current one."""
        if not self.requests.empty():
            self.request = self.requests.get_nowait()
        return self.request

    async def answer_request(self) -> None:
        """Answer `self.request`, unless a newer request supersedes it first."""
        if not self._has_unused_turn:
            self.worker.check_admission(self.queue_name)
        if (reservation := await self._wait_for_memory()) is None:
            return
        try:
            with reservation:
                is_finished = False
                while not is_finished:
                    frame, is_finished = await self.worker.run(
                        self._run_time_slice,
                        self.queue_name,
                        self._has_unused_turn,
                        self.uses_half_threads,
                    )
                    if frame is not None:
                        await self.send_frame(frame)
                        is_finished = self.is_single_frame
        finally:
            self._frames = None

    async def send_frame(self, frame: bytes) -> None:
        if len(frame) <= SMALL_FRAME_BYTES:
            await self.socket.send_bytes(frame)
        else:
            with self.budget.reserve(len(frame)):
                await self.socket.send_bytes(frame)

    async def _receive_requests(self) -> None:
        rate_limiter = TokenBucket()
        with suppress(WebSocketDisconnect):
            while (message := await self.socket.receive())["type"] == "websocket.receive":
                content = message.get("text") or message.get("bytes") or ""
                try:
                    request = self.schema.model_validate_json(content)
                except ValidationError as error:
                    await self._send_error(None, format_validation_error(error.errors()))
                else:
                    if self.requests.full():
                        self.requests.get_nowait()
                    self.requests.put_nowait(request)
                await asyncio.sleep(rate_limiter.consume(len(content)))

    async def _send_replies(self) -> None:
        with suppress(WebSocketDisconnect):
            while True:
                self.request = await self.requests.get()
                try:
                    await self.answer_request()
                except WebSocketDisconnect:
                    raise
                except InputError as error:
                    can_retry = isinstance(error, UnavailableError)
                    await self._send_error(self.request.id, str(error), can_retry)
                except Exception:
                    logger.exception("A request on %s failed.", self.queue_name)
                    message = "The server failed on this request. Its log has the details."
                    await self._send_error(self.request.id, message)

    async def _send_error(self, id: int | None, message: str, can_retry: bool = False) -> None:
        retry = {"retry": True} if can_retry else {}
        await self.socket.send_json({"id": id, "error": message, **retry})

    async def _wait_for_memory(self) -> Reservation | None:
        while self.requests.empty():
            with suppress(ServerBusyError):
                return self.budget.reserve(self.estimate_memory(self.request))
            await asyncio.sleep(RETRY_SECONDS)
        return None

    def _run_time_slice(self) -> tuple[bytes | None, bool]:
        """Runs on the worker. Returns a frame, if one is ready, and whether the request ended."""
        can_stop = self._frames is None or not self.is_single_frame
        self._has_unused_turn = can_stop and not self.requests.empty()
        if self._has_unused_turn:
            return None, True
        if self._frames is None:
            self._frames = self.answer(self.request)
        return run_time_slice(self._frames)


class TokenBucket:
    """The rate limiter of one WebSocket. Excess messages wait in the client's send buffer."""

    def __init__(self) -> None:
        self._tokens, self._time = float(limits.BURST_MESSAGES), monotonic()

    def consume(self, message_bytes: int) -> float:
        """Account for one message. Returns the seconds to wait before reading the next."""
        previous_time, self._time = self._time, monotonic()
        refill = (self._time - previous_time) * limits.MESSAGES_PER_SECOND
        self._tokens = min(self._tokens + refill, limits.BURST_MESSAGES)
        self._tokens -= max(1, message_bytes / limits.BYTES_PER_MESSAGE_TOKEN)
        return max(0, -self._tokens / limits.MESSAGES_PER_SECOND)
