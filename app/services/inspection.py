"""Answers the Compare page's side channel, and lists its queries for offline files."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor

from unrolled.app.protocol import frames
from unrolled.app.registry import ModelRegistry
from unrolled.app.schemas.common import PaneRequest, WebSocketRequest
from unrolled.app.schemas.inspection import InspectionQuery, QueryResult, TraceGetter, TraceQuery
from unrolled.app.services.diagram_queries import DiagramQuery, list_diagram_queries
from unrolled.app.services.prediction_queries import (
    CompletionsQuery,
    ContributionsQuery,
    CurveQuery,
    LimitQuery,
    WordQuery,
)
from unrolled.app.services.story import find_passage
from unrolled.app.services.trace_cache import estimate_trace_bytes
from unrolled.models.errors import InputError
from unrolled.models.language_model import LanguageModel

MAX_QUERIES = 32  # per request

Query = Annotated[
    CompletionsQuery | ContributionsQuery | CurveQuery | LimitQuery | WordQuery | DiagramQuery,
    Field(discriminator="kind"),
]


class InspectionRequest(WebSocketRequest):
    queries: list[Query] = Field(max_length=MAX_QUERIES)


def estimate_request_bytes(registry: ModelRegistry, request: InspectionRequest) -> int:
    """The size of the largest trace that the request holds; it holds one at a time."""
    runs = {(each.model, each.text) for each in request.queries if isinstance(each, TraceQuery)}
    return max((estimate_trace_bytes(registry[name], text) for name, text in runs), default=0)


def answer_request(
    registry: ModelRegistry, get_trace: TraceGetter, request: InspectionRequest
) -> Iterator[bytes | None]:
    """Yield one frame per query, in order, and None wherever other work may run."""
    for index, query in enumerate(request.queries):
        yield from answer_query(registry, get_trace, query, id=request.id, index=index)


def answer_query(
    registry: ModelRegistry, get_trace: TraceGetter, query: InspectionQuery, **header: Any
) -> Iterator[bytes | None]:
    """Yield None wherever other work may run, then the frame. A refusal is a result too."""
    try:
        result = yield from query.compute_in_steps(registry[query.model], get_trace)
        frame = pack_result(result, header)
    except InputError as error:
        frame = pack_result({"error": str(error)}, header)
    yield frame


def list_page_queries(
    model: LanguageModel, pane: PaneRequest, link: Mapping[str, str]
) -> Iterator[InspectionQuery]:
    """Yield every query that the page asks about `pane`'s run, at any step, under `link`."""
    word = link.get("watch", "").strip()[:100] or None
    versus = (word and link.get("watch.versus", "").strip()[:100]) or None
    for position in range(len(model.tokenizer.tokens(pane.text))):
        step: dict[str, Any] = {"model": pane.model, "text": pane.text, "position": position}
        step["edits"] = pane.edits
        yield CompletionsQuery(kind="completions", **step)
        yield ContributionsQuery(kind="contributions", word=word, versus=versus, **step)
        yield from (WordQuery(kind="word", word=each, **step) for each in (word, versus) if each)
    yield from list_diagram_queries(model, pane, link)
    if word and not pane.edits and (found := find_passage(pane.text)):
        yield CurveQuery(
            kind="curve", model=pane.model, passage=found[0], other_count=found[1], word=word
        )


def pack_result(result: QueryResult, header: dict[str, Any]) -> bytes:
    """Tensors become the frame's arrays, in the order of the header's `shapes`."""
    tensors = {name: value for name, value in result.items() if isinstance(value, Tensor)}
    frames.validate_response_size(sum(tensor.numel() for tensor in tensors.values()))
    fields = {
        "result": {name: value for name, value in result.items() if name not in tensors},
        "shapes": {name: list(tensor.shape) for name, tensor in tensors.items()},
    }
    arrays = frames.copy_to_host([tensor.detach() for tensor in tensors.values()])
    return frames.pack_frame(header | fields, arrays)
