"""Forgetting the gist: after a gendered noun and unrelated prose, is it "she" or "he"?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from unrolled.models.datasets.cloze import ClozeItem
from unrolled.models.datasets.pronouns import DISTANCES, ITEM_COUNT, build_pronoun_items
from unrolled.models.errors import InputError
from unrolled.models.experiments import cloze_sweep
from unrolled.models.experiments.experiment import (
    Chart,
    Experiment,
    Result,
    define_number,
    get_model_titles,
)
from unrolled.models.experiments.formatting import (
    add_article,
    format_sentence,
    format_titles,
    join_phrases,
    join_sentences,
)
from unrolled.models.language_model import LanguageModel

CHANCE = 0.5


@dataclass(frozen=True, kw_only=True)
class Pronoun(Experiment):
    """Items come in pairs that differ only in the noun, so a model that has lost it scores 50%."""

    takes_models = True

    items: int = define_number(60, 10, ITEM_COUNT)
    longest: int = define_number(200, 25, DISTANCES[-1])  # tokens between noun and pronoun

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.items % 2:
            raise InputError(f"items must be even, since they come in pairs, got {self.items}.")

    def stream(
        self, models: Sequence[LanguageModel] = (), device: str = "auto"
    ) -> Iterator[Result]:
        titles = get_model_titles(models)
        charts = yield from cloze_sweep.stream_sweep(
            models,
            cloze_sweep.list_distances(DISTANCES, self.longest),
            self._build_items,
            {"pronoun": cloze_sweep.measure_accuracy, "margin": cloze_sweep.measure_pair_margin},
        )
        sentences = {
            "pronoun": format_accuracy_summary(charts["pronoun"], titles),
            "margin": format_margin_summary(charts["margin"], titles),
        }
        yield Result(1, charts, sentences)

    def _build_items(self, model: LanguageModel, distance: int) -> tuple[int, list[ClozeItem]]:
        items = build_pronoun_items(model.tokenizer, distance)[: self.items]
        return cloze_sweep.label_by_distance(distance, items)


def format_accuracy_summary(chart: Chart, titles: dict[str, str]) -> str:
    """Report how far each curve's 95% interval stays above chance."""
    titles_by_reach: dict[float, list[str]] = {}
    unlearned = []
    for name, points in chart.items():
        if above := list(takewhile(lambda point: (point.low or 0) > CHANCE, points)):
            titles_by_reach.setdefault(above[-1].x, []).append(titles[name])
        else:
            unlearned.append(titles[name])
    reaches = [
        f"to {reach} {'' if index else 'tokens '}for {format_titles(titles_by_reach[reach])}"
        for index, reach in enumerate(sorted(titles_by_reach))
    ]
    return join_sentences(
        f"The right pronoun clearly beat a coin toss at every gap up {'; '.join(reaches)}."
        if reaches
        else "",
        format_sentence(
            f"{format_titles(unlearned)} did not clearly beat a coin toss even at the shortest "
            "gap, so this run shows nothing that could be forgotten"
        )
        if unlearned
        else "",
    )


def format_margin_summary(chart: Chart, titles: dict[str, str]) -> str:
    changes = (
        f"{points[0].y:z.1f} to {points[-1].y:z.1f} for {add_article(titles[name])}"
        for name, points in sorted(chart.items(), key=lambda curve: -curve[1][0].y)
    )
    return (
        f"From the shortest gap to the longest, the lead in bits went from {join_phrases(changes)}."
    )
