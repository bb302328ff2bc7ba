"""A small character-level LSTM and Transformer learn a text, and write samples along the way."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

import torch
from torch import Tensor, nn

from unrolled.models.architectures import ARCHITECTURES
from unrolled.models.architectures.base import Network
from unrolled.models.errors import InputError
from unrolled.models.experiments.experiment import (
    Chart,
    Experiment,
    Result,
    Sample,
    append_points,
    define_number,
    define_text,
)
from unrolled.models.experiments.formatting import (
    add_article,
    format_titles,
    join_phrases,
    join_sentences,
)
from unrolled.models.experiments.networks import (
    TITLES,
    compute_learning_rate,
    compute_loss,
    use_seed,
)
from unrolled.models.language_model import LanguageModel
from unrolled.models.text.tokenizer import Tokenizer
from unrolled.models.training.optimizer import Optimizer, Rates

SIZES = {  # about 70,000 parameters each, for an English alphabet
    "lstm": {"width": 64, "layers": 1, "units": 96},
    "transformer": {"width": 64, "layers": 2, "heads": 2, "inner": 128},
}
RATES = Rates(muon=0.02, adam=0.01)
EMBEDDING_STD = 0.1
BATCH_SIZE, CONTEXT_LENGTH = 16, 32
MIN_CHARACTERS, MAX_CHARACTERS = 1000, 100_000
MAX_ALPHABET_SIZE = 4096
VALIDATION_FRACTION = 0.1  # taken from the end of the text
MAX_EVALUATION_ROWS = 64
CHECKPOINT_COUNT = 14  # after the first; denser at the start, where the samples change fastest
SAMPLE_LENGTH, SAMPLE_TEMPERATURE = 160, 0.7
OVERFITTING_BITS = 0.2  # a validation loss this far above its minimum is reported
TRAINING_SUFFIX = "/training"  # names the curve of a network's loss on its training text
WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True, kw_only=True)
class Characters(Experiment):
    """With no `text`, the networks learn the opening chapters of "Alice in Wonderland"."""

    text: str = define_text("", MAX_CHARACTERS)
    steps: int = define_number(500, 50, 1500)
    seed: int = define_number(0, 0, 9999)

    def stream(
        self, models: Sequence[LanguageModel] = (), device: str = "auto"
    ) -> Iterator[Result]:
        tokenizer, ids = _tokenize_text(self.text.strip() or load_default_text())
        split_index = round((1 - VALIDATION_FRACTION) * len(ids))
        training_ids = ids[:split_index]
        evaluation_rows = {
            "": _select_rows(ids[split_index:]),
            TRAINING_SUFFIX: _select_rows(training_ids),
        }
        networks = {name: self._build_network(name, tokenizer.vocabulary) for name in SIZES}
        optimizers = {name: Optimizer(network, RATES) for name, network in networks.items()}
        generator = torch.Generator().manual_seed(self.seed)
        checkpoints = {
            round(self.steps * (index / CHECKPOINT_COUNT) ** 2)
            for index in range(CHECKPOINT_COUNT + 1)
        }
        charts: dict[str, Chart] = {"loss": {}, "perplexity": {}}
        samples: dict[str, list[Sample]] = {name: [] for name in networks}

        for step in range(self.steps + 1):
            if step:
                starts = torch.randint(
                    split_index - CONTEXT_LENGTH, (BATCH_SIZE,), generator=generator
                )
                rows = _gather_rows(training_ids, starts)
                rate = torch.tensor(compute_learning_rate(1.0, step, self.steps))
                for name, network in networks.items():
                    _train_step(network, optimizers[name], rate, rows)
            if step in checkpoints:
                losses = {
                    name + suffix: _compute_bits(network, rows)
                    for name, network in networks.items()
                    for suffix, rows in evaluation_rows.items()
                }
                perplexities = {name: 2 ** losses[name] for name in networks}
                charts = {
                    "loss": append_points(charts["loss"], step, losses),
                    "perplexity": append_points(charts["perplexity"], step, perplexities),
                }
                for name, network in networks.items():
                    text = tokenizer.decode(_sample_ids(network, ids[:CONTEXT_LENGTH], self.seed))
                    samples = samples | {name: [*samples[name], Sample(step, text)]}
            yield Result(step / (self.steps + 1), charts, samples=samples)

        sentences = {
            "loss": format_loss_summary(charts["loss"]),
            "perplexity": format_perplexity_summary(charts["perplexity"]),
            "samples": format_sample_summary(samples, tokenizer.decode(training_ids.tolist())),
        }
        yield Result(1, charts, sentences, samples)

    def _build_network(self, name: str, vocabulary_size: int) -> Network:
        with use_seed(self.seed):
            network = ARCHITECTURES[name].build(vocabulary_size, **SIZES[name])
            nn.init.normal_(network.get_embedding_matrix(), std=EMBEDDING_STD)
            # The output layer shares the embedding, so an untrained residual network would repeat
            # its input. A zero gain makes both networks start from the uniform distribution.
            nn.init.zeros_(network.get_parameter("output_norm.weight"))
        return network


def load_default_text() -> str:
    return files("unrolled.models.datasets").joinpath("texts/alice.txt").read_text("utf-8")


def _tokenize_text(text: str) -> tuple[Tokenizer, Tensor]:
    tokenizer = Tokenizer.train_characters([text], byte_fallback=False)
    if tokenizer.vocabulary > MAX_ALPHABET_SIZE:
        raise InputError(f"text must have at most {MAX_ALPHABET_SIZE:,} different characters.")
    ids = tokenizer.encode([text])[0][1:]
    if len(ids) < MIN_CHARACTERS:
        raise InputError(
            f"The text has {len(ids):,} characters, and needs at least {MIN_CHARACTERS:,}. "
            "Paste a longer one, or empty the box to use the bundled text."
        )
    return tokenizer, torch.tensor(ids)


def _gather_rows(ids: Tensor, starts: Tensor) -> Tensor:
    """Return [row, CONTEXT_LENGTH + 1]: the inputs and, shifted by one, the targets."""
    return ids[starts[:, None] + torch.arange(CONTEXT_LENGTH + 1)]


def _select_rows(ids: Tensor) -> Tensor:
    """Return evenly spaced rows whose targets do not overlap."""
    row_count = min(MAX_EVALUATION_ROWS, (len(ids) - 1) // CONTEXT_LENGTH)
    return _gather_rows(ids, torch.arange(row_count) * ((len(ids) - 1) // row_count))


@torch.enable_grad()
def _train_step(network: Network, optimizer: Optimizer, rate: Tensor, rows: Tensor) -> None:
    loss = compute_loss(network, rows[:, :-1], rows[:, 1:])
    optimizer.step(torch.autograd.grad(loss, optimizer.parameters), rate)


@torch.no_grad()
def _compute_bits(network: Network, rows: Tensor) -> float:
    return float(compute_loss(network, rows[:, :-1], rows[:, 1:])) / math.log(2)


@torch.no_grad()
def _sample_ids(network: Network, prompt_ids: Tensor, seed: int) -> list[int]:
    """Continue the prompt. Each step reads one context of the length used in training."""
    generator, ids = torch.Generator().manual_seed(seed), prompt_ids.tolist()
    for _ in range(SAMPLE_LENGTH):
        logits = network(torch.tensor([ids[-CONTEXT_LENGTH:]]))[0, -1]
        probabilities = (logits / SAMPLE_TEMPERATURE).softmax(dim=-1)
        ids.append(int(torch.multinomial(probabilities, 1, generator=generator)))
    return ids[len(prompt_ids) :]


def format_loss_summary(chart: Chart) -> str:
    final = join_phrases(
        f"{chart[name][-1].y:.2f} for {add_article(TITLES[name])}" for name in SIZES
    )
    overfitted = [
        TITLES[name]
        for name in SIZES
        if chart[name][-1].y > min(point.y for point in chart[name]) + OVERFITTING_BITS
    ]
    return join_sentences(
        f"On unseen text, the loss in bits per character ended at {final}.",
        f"It had been lower for {format_titles(overfitted)}: memorizing the training text "
        "(overfitting) made it worse. A longer text helps."
        if overfitted
        else "",
    )


def format_perplexity_summary(chart: Chart) -> str:
    changes = join_phrases(
        f"{points[0].y:,.0f} to {points[-1].y:,.1f} for {add_article(TITLES[name])}"
        for name, points in chart.items()
    )
    return f"The perplexity on unseen text went from {changes}."


def format_sample_summary(samples: dict[str, list[Sample]], training_text: str) -> str:
    """Count the words of each last sample, of two letters or more, that the text contains."""
    known_words = set(WORD_PATTERN.findall(training_text.casefold()))
    counts = []
    for name, (*_, sample) in samples.items():
        words = WORD_PATTERN.findall(sample.text.casefold())
        known_count = sum(word in known_words for word in words)
        counts.append(f"{known_count} of {len(words)} for {add_article(TITLES[name])}")
    return f"Words of the final sample found in the training text: {join_phrases(counts)}."
