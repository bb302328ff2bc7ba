"""Answers the queries of a recording, with one pass for the same query at many positions."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from typing import Any, cast

from unrolled.app.registry import ModelRegistry
from unrolled.app.schemas.inspection import (
    BatchableQuery,
    InspectionQuery,
    QueryResult,
    TraceGetter,
)
from unrolled.app.services.inspection import answer_query, pack_result
from unrolled.models.analysis.words import DEFAULT_PREDICTION_COUNT
from unrolled.models.errors import InputError
from unrolled.models.inference.branches import supports_branches
from unrolled.models.inference.steps import Steps
from unrolled.models.language_model import LanguageModel

TOKENS_PER_POSITION = 12  # about this many are decoded to complete one position's predictions
MAX_STATE_BYTES = 32 * 2**20  # of a batch's stacked states


class QueryBatch:
    """Queries that differ only in position. Answering the first computes all their results."""

    def __init__(self, queries: Iterable[InspectionQuery]) -> None:
        self.queries = list(queries)
        self._results: dict[int, QueryResult] = {}  # by index, until each is answered

    def answer(
        self, registry: ModelRegistry, get_trace: TraceGetter, index: int, **header: Any
    ) -> Steps[bytes]:
        query = self.queries[index]
        if index == 0 and len(self.queries) > 1 and isinstance(query, BatchableQuery):
            model = registry[query.model]
            trace = get_trace(model, query.text, query.edits)
            yield None
            with suppress(InputError):  # answered one by one, each gets its own result or refusal
                queries = cast("list[BatchableQuery]", self.queries)
                self._results = dict(enumerate(query.compute_batch(queries, model, trace)))
        if index in self._results:
            yield pack_result(self._results.pop(index), header)
        else:
            yield from answer_query(registry, get_trace, query, **header)


def group_queries(model: LanguageModel, queries: Iterable[InspectionQuery]) -> Iterator[QueryBatch]:
    """Batches of about one step's work, from the `queries` of one run under one link."""
    by_type: dict[type, list[BatchableQuery]] = {}
    for query in queries:
        if (
            isinstance(query, BatchableQuery)
            and query.position
            and supports_branches(model.network, query.edits)
        ):
            by_type.setdefault(type(query), []).append(query)
        else:
            yield QueryBatch([query])
    for group in by_type.values():
        yield from map(QueryBatch, batched(group, _compute_batch_size(model), strict=False))


def _compute_batch_size(model: LanguageModel) -> int:
    size = model.step_tokens // TOKENS_PER_POSITION
    if (cost := model.network.cost) and cost.state_bytes:
        size = min(size, MAX_STATE_BYTES // (DEFAULT_PREDICTION_COUNT * cost.state_bytes))
    return max(1, size)
