"""The queries behind the Compare page's first screen."""

from collections.abc import Generator, Sequence
from dataclasses import asdict
from typing import Annotated, Literal, Self
from weakref import WeakKeyDictionary

from pydantic import Field

from unrolled.app.schemas.common import Text
from unrolled.app.schemas.inspection import (
    BatchableQuery,
    InspectionQuery,
    QueryResult,
    TraceGetter,
    TraceQuery,
)
from unrolled.app.services.story import load_passages
from unrolled.models.analysis.contributions import compute_contribution_batch, compute_contributions
from unrolled.models.analysis.words import complete_prediction_batch, encode_next_word, score_word
from unrolled.models.errors import InputError
from unrolled.models.inference.trace import Trace
from unrolled.models.language_model import LanguageModel

Word = Annotated[str, Field(min_length=1, max_length=100)]

# Every first visit asks for the same curves. Only the story's own words are cached, never a user's.
_story_curves = WeakKeyDictionary[LanguageModel, dict[tuple[str, int], QueryResult]]()


class CompletionsQuery(BatchableQuery):
    """The rest of the word that each of the likeliest tokens begins."""

    kind: Literal["completions"]

    def compute(self, model: LanguageModel, trace: Trace) -> QueryResult:
        trace.resolve_position(self.position)
        return self.compute_batch([self], model, trace)[0]

    @classmethod
    def compute_batch(
        cls, queries: Sequence[Self], model: LanguageModel, trace: Trace
    ) -> list[QueryResult]:
        batch = complete_prediction_batch(model, trace, [query.position for query in queries])
        return [{"completions": [each.completion for each in top]} for top in batch]


class WordQuery(TraceQuery):
    """The probability and rank of `word` as the next word."""

    kind: Literal["word"]
    word: Word

    def compute(self, model: LanguageModel, trace: Trace) -> QueryResult:
        return asdict(score_word(model, trace, self.word, self.position))


class ContributionsQuery(BatchableQuery):
    """Each token's contribution to the first token of `word`, or else to the likeliest token."""

    kind: Literal["contributions"]
    word: Word | None = None
    versus: Word | None = None

    def compute(self, model: LanguageModel, trace: Trace) -> QueryResult:
        target, versus = self._encode_words(model, trace)
        return {"contributions": compute_contributions(model, trace, target, versus, self.position)}

    @classmethod
    def compute_batch(
        cls, queries: Sequence[Self], model: LanguageModel, trace: Trace
    ) -> list[QueryResult]:
        positions = [query.position for query in queries]
        targets, rivals = zip(*(each._encode_words(model, trace) for each in queries), strict=True)
        batch = compute_contribution_batch(model, trace, positions, targets, rivals)
        return [{"contributions": contributions} for contributions in batch]

    def _encode_words(self, model: LanguageModel, trace: Trace) -> list[int | None]:
        return [
            encode_next_word(model, trace, word, self.position)[1][0] if word else None
            for word in (self.word, self.versus)
        ]


class CurveQuery(InspectionQuery):
    """The probability of `word` at the end of a passage of the story, at each gap."""

    kind: Literal["curve"]
    passage: str = Field(max_length=100)
    other_count: int
    word: Word

    def compute_in_steps(
        self, model: LanguageModel, get_trace: TraceGetter
    ) -> Generator[None, None, QueryResult]:
        passage = load_passages().get(self.passage)
        if passage is None:
            raise InputError(f"`passage` must be one of {', '.join(load_passages())}.")
        if self.other_count not in passage.other_counts:
            raise InputError(f"`other_count` must be one of {passage.other_counts}.")
        cache = _story_curves.setdefault(model, {}) if self.word == passage.watch else {}
        key = self.passage, self.other_count
        if key not in cache:
            texts = passage.list_texts(self.other_count)
            probabilities, swapped = (yield from self._score_texts(model, texts)), None
            if passage.swap:
                texts = [text.replace(passage.evidence, passage.swap, 1) for text in texts]
                swapped = yield from self._score_texts(model, texts)
            cache[key] = {
                "probabilities": probabilities,
                "swapped_probabilities": swapped,
                "evidence": passage.evidence,
                "swap": passage.swap,
            }
        return cache[key]

    def _score_texts(
        self, model: LanguageModel, texts: list[str]
    ) -> Generator[None, None, list[float]]:
        probabilities, trace = [], None
        for text in texts:
            trace = model.trace(text, trace)
            probabilities.append(score_word(model, trace, self.word).probability)
            yield
        return probabilities


class LimitQuery(InspectionQuery):
    """The length, in code points, of the longest run of whole words that the model can read."""

    kind: Literal["limit"]
    text: Text

    def compute_in_steps(
        self, model: LanguageModel, get_trace: TraceGetter
    ) -> Generator[None, None, QueryResult]:
        # A doubling prefix keeps the cost proportional to the limit, not to the text.
        length = 4 * model.max_tokens
        while len(tokens := model.tokenizer.tokens(self.text[:length])) <= model.max_tokens:
            if length >= len(self.text):
                return {"offset": len(self.text)}
            length *= 2
            yield
        offset = tokens[model.max_tokens].start
        words = self.text[: offset + 1].rpartition(" ")[0].rstrip()
        return {"offset": len(words) if 2 * len(words) > offset else offset}
