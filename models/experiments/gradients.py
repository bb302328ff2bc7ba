"""Vanishing and exploding gradients: the last token's loss gradient at each earlier token."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from torch import Tensor

from unrolled.models.analysis.gradients import compute_gradient_norms
from unrolled.models.errors import InputError
from unrolled.models.experiments.experiment import (
    Chart,
    Experiment,
    Result,
    define_text,
    get_model_titles,
)
from unrolled.models.experiments.formatting import (
    add_article,
    format_count,
    format_strength_ratio,
    join_phrases,
    join_sentences,
)
from unrolled.models.language_model import LanguageModel
from unrolled.models.statistics import Point

DEFAULT_TEXT = (  # model-written
    "Zelda Quimby lives by the river, in a small white house. Every morning she walks to the "
    "market, where she buys bread and milk and talks to her friends. In the evening she reads by "
    "the fire. One cold day in winter, when the snow lay deep on the road, a letter came for "
    "Zelda Quimby"
)
MIN_TOKENS = 5


@dataclass(frozen=True, kw_only=True)
class Gradients(Experiment):
    """The gradient of the last token's loss, at each earlier token's embedding."""

    takes_models = True
    is_interactive = True

    text: str = define_text(DEFAULT_TEXT, 5000)

    def stream(
        self, models: Sequence[LanguageModel] = (), device: str = "auto"
    ) -> Iterator[Result]:
        titles = get_model_titles(models)
        chart: Chart = {}
        for model in models:
            chart = chart | {model.name: self._measure_curve(model)}
            yield Result((len(chart) - 0.5) / len(models), {"gradients": chart})
        yield Result(1, {"gradients": chart}, {"gradients": format_summary(chart, titles)})

    def _measure_curve(self, model: LanguageModel) -> list[Point]:
        trace = model.trace(self.text.rstrip())
        last_index = len(trace.tokens) - 1
        if last_index < MIN_TOKENS:
            raise InputError(f"Write at least {MIN_TOKENS} tokens: a short sentence will do.")
        norms = compute_gradient_norms(model, trace, position=last_index - 1)[0]
        points = []
        for point in build_relative_curve(norms[1:]):  # the start token is not part of the text
            index = last_index - int(point.x)
            points.append(replace(point, note=trace.tokens[index].text, step=index))
        return points


def build_relative_curve(norms: Tensor) -> list[Point]:
    """Divide each norm by the last, which is at distance 1. Zeros are omitted, for a log scale."""
    ratios = (norms.double() / norms[-1]).flip(0).tolist()
    return [Point(x, y) for x, y in enumerate(ratios, 1) if 0 < y < math.inf]


def format_summary(chart: Chart, titles: dict[str, str]) -> str:
    """Quote the geometric mean over the farthest tenth of each curve, as single tokens vary."""
    ratios = {
        name: geometric_mean(point.y for point in points[-1 - len(points) // 10 :])
        for name, points in chart.items()
        if points
    }
    if not ratios:
        return "The gradient is zero at the nearest token, so there is nothing to compare with."
    comparisons = (
        f"{format_strength_ratio(ratios[name])} in {add_article(titles[name])}"
        for name in sorted(ratios, key=ratios.__getitem__)
    )
    underflows = (
        f"Beyond {format_count(chart[name][-1].x, 'token')}, "
        f"{add_article(titles[name])}’s rounds to zero."
        for name in ratios
        if chart[name][-1].step != 1
    )
    return join_sentences(
        "Compared with the nearest token, the gradient over the farthest tenth of each line is "
        f"typically {join_phrases(comparisons)}.",
        *underflows,
    )
