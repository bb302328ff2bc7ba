"""The inspection WebSocket, which debounces typing for longer while a whole class is typing."""

import asyncio
from contextlib import suppress

from unrolled.app.schemas.inspection import TraceQuery
from unrolled.app.services.inspection import InspectionRequest
from unrolled.app.web.websocket_session import WebSocketSession

# The queries about a new text cost as much as dozens of keystrokes. As the server's keystrokes per
# second rise through this range, they wait for a pause of up to MAX_DEBOUNCE_SECONDS.
DEBOUNCE_RATES = 20, 100
MAX_DEBOUNCE_SECONDS = 1.2


def compute_debounce_seconds(keystroke_rate: float) -> float:
    low, high = DEBOUNCE_RATES
    return MAX_DEBOUNCE_SECONDS * min(max((keystroke_rate - low) / (high - low), 0), 1)


class InspectionSession(WebSocketSession[InspectionRequest]):
    # Queries run while the page animates, and a browser on this machine needs the other cores.
    uses_half_threads = True
    _answered_texts: frozenset[str] = frozenset()

    async def answer_request(self) -> None:
        batcher = self.socket.app.state.keystroke_batcher
        with suppress(TimeoutError):
            while self._answered_texts and not self._list_texts() <= self._answered_texts:
                async with asyncio.timeout(compute_debounce_seconds(batcher.get_request_rate())):
                    self.request = await self.requests.get()
        self._answered_texts = self._list_texts() or self._answered_texts
        await super().answer_request()

    def _list_texts(self) -> frozenset[str]:
        queries = self.request.queries
        return frozenset(query.text for query in queries if isinstance(query, TraceQuery))
