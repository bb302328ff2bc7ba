"""Forgetting a detail: state a name or a fact, continue with unrelated prose, then ask for it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from unrolled.models.datasets.cloze import ClozeItem
from unrolled.models.datasets.facts import build_fact_items
from unrolled.models.datasets.name_recall import (
    DISTANCES,
    SurnameKind,
    build_name_items,
    list_names,
)
from unrolled.models.errors import InputError
from unrolled.models.experiments import cloze_sweep
from unrolled.models.experiments.experiment import (
    Chart,
    Experiment,
    Result,
    define_choice,
    define_number,
    define_text,
    get_model_titles,
)
from unrolled.models.experiments.formatting import (
    add_article,
    format_count,
    format_sentence,
    format_titles,
    join_phrases,
    join_sentences,
)
from unrolled.models.language_model import LanguageModel
from unrolled.models.statistics import Point

SURNAME_KINDS = get_args(SurnameKind.__value__)
NAME_COUNT = len(list_names())
LEARNED_ACCURACY = 0.2  # a model that reaches this nowhere on its curve has not learned the task
NEVER_LEARNED = "at any distance: {subject} never learned to copy a name, which is not forgetting"


@dataclass(frozen=True, kw_only=True)
class Recall(Experiment):
    """With no `fact`, each item is a full name, and its surname is asked for.

    Otherwise each is `fact`, a different span of `filler`, and `cue`, with `answer` to follow.
    """

    takes_models = True

    items: int = define_number(20, 5, NAME_COUNT)
    longest: int = define_number(200, DISTANCES[1], DISTANCES[-1])  # tokens in the gap
    surnames: SurnameKind = define_choice("rare", SURNAME_KINDS)  # noqa: RUF009
    fact: str = define_text("", 200)
    cue: str = define_text("", 200)
    answer: str = define_text("", 50)
    filler: str = define_text("", 5000)

    def __post_init__(self) -> None:
        super().__post_init__()
        required = [part.strip() for part in (self.fact, self.cue, self.answer)]
        if (any(required) or self.filler.strip()) and not all(required):
            raise InputError("A fact of your own needs all three: fact, cue and answer.")

    def stream(
        self, models: Sequence[LanguageModel] = (), device: str = "auto"
    ) -> Iterator[Result]:
        titles = get_model_titles(models)
        charts = yield from cloze_sweep.stream_sweep(
            models,
            cloze_sweep.list_distances(DISTANCES, self.longest),
            self._build_items,
            {"recall": cloze_sweep.measure_accuracy, "surprise": cloze_sweep.measure_surprisal},
        )
        if self.fact.strip():
            summary = format_fact_summary(charts["recall"], titles)
        else:
            summary = format_name_summary(charts["recall"], titles, _format_distance, NEVER_LEARNED)
        sentences = {
            "recall": summary,
            "surprise": format_surprisal_summary(charts["surprise"], titles),
        }
        yield Result(1, charts, sentences)

    def _build_items(self, model: LanguageModel, distance: int) -> tuple[int, list[ClozeItem]]:
        if self.fact.strip():
            parts = self.fact, self.filler, self.cue, self.answer
            items = build_fact_items(model.tokenizer, distance, self.items, *parts)
        else:
            items = build_name_items(model.tokenizer, distance, surnames=self.surnames)
        return cloze_sweep.label_by_distance(distance, items[: self.items])


def format_name_summary(
    chart: Chart, titles: dict[str, str], format_x: Callable[[float], str], explanation: str
) -> str:
    """Give the ends of each curve. Curves below `LEARNED_ACCURACY` get `explanation` instead."""
    unlearned = [name for name, points in chart.items() if _get_best(points) < LEARNED_ACCURACY]
    learned = {name: points for name, points in chart.items() if name not in unlearned}
    summary = _format_curve_ends(learned, titles, format_x)
    if not unlearned:
        return summary
    best = max(_get_best(chart[name]) for name in unlearned)
    subject = "it" if len(unlearned) == 1 else "they"
    caveat = (
        f"{format_titles(titles[name] for name in unlearned)} recalled "
        f"{f'at most {best:.0%}' if best else 'none'} "
        f"{explanation.format(subject=subject)}"
    )
    return join_sentences(summary, format_sentence(caveat))


def format_fact_summary(chart: Chart, titles: dict[str, str]) -> str:
    """Give the ends of each curve, explain the flat ones, and say how many texts were scored."""
    answered = {name: points for name, points in chart.items() if _get_best(points)}
    sentences = [_format_curve_ends(answered, titles, _format_distance)]
    if unanswered := [titles[name] for name in chart if name not in answered]:
        sentences.append(
            format_sentence(
                f"{format_titles(unanswered)} did not give the answer even at the shortest gap, "
                "so a flat line at 0% is no sign of forgetting"
            )
        )
    if not answered:
        sentences.append("Small models copy names best, after a cue that repeats the word before.")
    counts = [_get_item_count(point) for points in chart.values() for point in points]
    fewest = f"{min(counts)} to " if min(counts) < max(counts) else ""
    sentences.append(f"Each point rests on {fewest}{format_count(max(counts), 'text')}.")
    return join_sentences(*sentences)


def format_surprisal_summary(chart: Chart, titles: dict[str, str]) -> str:
    changes = (
        f"{points[0].y:.1f} to {points[-1].y:.1f} for {add_article(titles[name])}"
        for name, points in sorted(chart.items(), key=lambda curve: curve[1][-1].y)
    )
    return f"From nearest to farthest, bits of surprise went from {join_phrases(changes)}."


def _format_curve_ends(
    chart: Chart, titles: dict[str, str], format_x: Callable[[float], str]
) -> str:
    clauses = []
    for name, points in sorted(chart.items(), key=lambda curve: -curve[1][-1].y):
        ends = [points[0], points[-1]][: len(points)]
        values = " and ".join(f"{point.y:.0%} {format_x(point.x)}" for point in ends)
        clauses.append(f"{add_article(titles[name])} recalled {values}")
    return format_sentence(*clauses)


def _format_distance(x: float) -> str:
    return f"after {format_count(x, 'token')}"


def _get_best(points: Sequence[Point]) -> float:
    return max(point.y for point in points)


def _get_item_count(point: Point) -> int:
    """Read the denominator from a Wilson point's note, such as "12 of 20"."""
    return int(point.note.rpartition(" ")[2])
