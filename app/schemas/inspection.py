"""Queries of the Compare page's side channel, /ws/inspect. Each is stateless."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Any, Self

from pydantic import Field

from unrolled.app.schemas.common import Edits, ModelName, StrictRequest, Text
from unrolled.models.inference.trace import Trace
from unrolled.models.language_model import LanguageModel

type QueryResult = dict[str, Any]  # values are tensors, or anything that orjson serializes
type TraceGetter = Callable[[LanguageModel, str, Edits], Trace]


class InspectionQuery(StrictRequest):
    model: ModelName

    @abstractmethod
    def compute_in_steps(
        self, model: LanguageModel, get_trace: TraceGetter
    ) -> Generator[None, None, QueryResult]:
        """Yield wherever other work may run, and return the result."""


class TraceQuery(InspectionQuery):
    """A query about one step of one run."""

    text: Text
    edits: Edits = ()
    position: int = Field(ge=0, description="The token just read.")

    @abstractmethod
    def compute(self, model: LanguageModel, trace: Trace) -> QueryResult: ...

    def compute_in_steps(
        self, model: LanguageModel, get_trace: TraceGetter
    ) -> Generator[None, None, QueryResult]:
        trace = get_trace(model, self.text, self.edits)
        yield
        return self.compute(model, trace)


class BatchableQuery(TraceQuery):
    """A query that an offline file records at every step, many steps at a time."""

    @classmethod
    @abstractmethod
    def compute_batch(
        cls, queries: Sequence[Self], model: LanguageModel, trace: Trace
    ) -> list[QueryResult]:
        """The results of `queries`, whose positions ascend from at least 1."""
