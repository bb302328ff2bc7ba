"""Copies of a text with one word substituted, and their batched scoring."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import torch
from torch.nn.utils.rnn import pad_sequence

from unrolled.models.analysis.contrast import ContrastivePair, ContrastScore
from unrolled.models.architectures.cache import ActivationCache
from unrolled.models.architectures.edits import Edits, remap_edit_positions
from unrolled.models.errors import InputError
from unrolled.models.inference.model import InferenceModel
from unrolled.models.inference.steps import compute_logits, compute_tail_in_steps
from unrolled.models.text.tokenizer import get_common_prefix_length
from unrolled.models.text.words import Word

MIN_BATCH_ROWS = 12  # with fewer, a recurrent layer's time goes on loading its weights


@dataclass(frozen=True)
class Perturbation:
    """The text with one word substituted."""

    swap: str
    ids: list[int]
    prefix_length: int  # of the leading tokens that need not be recomputed
    edits: Edits  # remapped, if the substitute has a different number of tokens


@dataclass(frozen=True)
class PerturbationScorer:
    """Scores a contrastive pair after perturbations of `text`, reusing its `layers`."""

    model: InferenceModel
    text: str
    ids: list[int]
    edits: Edits
    layers: Sequence[ActivationCache]
    pair: ContrastivePair

    def iterate_perturbations(self, word: Word, swaps: Sequence[str]) -> Iterator[Perturbation]:
        """Each perturbed text is tokenized afresh, so typing it gives the same numbers."""
        max_length = self.model.max_tokens - max(map(len, self.pair.suffixes))
        for swap in swaps:
            with suppress(InputError):  # a plain vocabulary rejects a word that it lacks
                text = self.text[: word.start] + swap + self.text[word.end :]
                [ids] = self.model.tokenizer.encode([text])
                if ids != self.ids and len(ids) <= max_length:
                    shared = min(get_common_prefix_length(self.ids, ids), word.first, len(ids) - 1)
                    edits = _remap_edits(self.edits, word, len(ids) - len(self.ids))
                    yield Perturbation(swap, ids, shared, edits)

    def score_in_steps(
        self, perturbations: Sequence[Perturbation]
    ) -> Generator[None, None, list[ContrastScore]]:
        """A score for each of `perturbations`. Neighbors should have similar prefix lengths."""
        scores: list[ContrastScore] = []
        for batch in self._iterate_batches(perturbations):
            if scores:
                yield None
            scores += yield from self._score_batch(batch)
        return scores

    def _iterate_batches(
        self, perturbations: Sequence[Perturbation]
    ) -> Iterator[list[Perturbation]]:
        """Runs with equal edits, of about one step's tokens unless that would be too few rows."""
        max_tokens = self.model.step_tokens // len(self.pair.suffixes)
        batch: list[Perturbation] = []
        for perturbation in perturbations:
            rows = [*batch, perturbation]
            length = max(len(row.ids) for row in rows) - min(row.prefix_length for row in rows)
            is_full = len(rows) > MIN_BATCH_ROWS and len(rows) * length > max_tokens
            if batch and (is_full or perturbation.edits != batch[0].edits):
                yield batch
                rows = [perturbation]
            batch = rows
        if batch:
            yield batch

    def _score_batch(
        self, batch: Sequence[Perturbation]
    ) -> Generator[None, None, list[ContrastScore]]:
        model, suffixes = self.model, self.pair.suffixes
        start = min(perturbation.prefix_length for perturbation in batch)
        rows = [torch.tensor([*p.ids[start:], *suffix]) for p in batch for suffix in suffixes]
        counts = [len(suffix) + 1 for _ in batch for suffix in suffixes]
        # Padding goes at the end, where it affects no earlier position.
        ids = pad_sequence(rows, batch_first=True).to(model.device)
        state = None
        if start:
            with torch.no_grad():
                state = model.network.restore_state([x.slice_tokens(0, start) for x in self.layers])
        first = min(len(row) - count for row, count in zip(rows, counts, strict=True))
        tail = yield from compute_tail_in_steps(
            model, ids, batch[0].edits, state, ids.shape[1] - first
        )
        outputs = [
            hidden[: len(row) - first][-count:]
            for hidden, row, count in zip(tail, rows, counts, strict=True)
        ]
        logits = compute_logits(model, torch.cat(outputs))
        predictions = logits.log_softmax(dim=-1).cpu().split(counts)
        return [
            self.pair.compute_score(model, predictions[index : index + len(suffixes)])
            for index in range(0, len(rows), len(suffixes))
        ]


def _remap_edits(edits: Edits, word: Word, added_tokens: int) -> Edits:
    """`edits` on the same words, after `word` has grown by `added_tokens`."""

    def remap(position: int) -> int:
        if position >= word.last:
            return position + added_tokens
        return min(position, max(word.first, word.last + added_tokens - 1))

    return remap_edit_positions(edits, remap)
