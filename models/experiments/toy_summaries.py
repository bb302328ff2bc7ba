"""The computed summaries of the `Toy` experiment's charts."""

from unrolled.models.experiments.experiment import Chart
from unrolled.models.experiments.formatting import (
    add_article,
    format_bytes,
    format_count,
    format_sentence,
    format_titles,
    join_phrases,
)
from unrolled.models.experiments.networks import TITLES
from unrolled.models.statistics import Point

SOLVED_ACCURACY = 0.95
UNLEARNED_ACCURACY = 0.5  # with a single pair, which takes no lookup


def format_learning_summary(chart: Chart) -> str:
    first_steps = {
        name: next(point.x for point in chart[name] if _is_solved(point))
        for name in _list_solvers(chart)
    }
    phrases = [
        f"{add_article(TITLES[name])} {'' if index else f'reached {SOLVED_ACCURACY:.0%} '}"
        f"by step {first_steps[name]}"
        for index, name in enumerate(sorted(first_steps, key=first_steps.__getitem__))
    ]
    opening = join_phrases(phrases) if phrases else f"none ended at {SOLVED_ACCURACY:.0%} or more"
    return format_sentence(opening, *_format_shortfalls(chart))


def format_length_summary(chart: Chart) -> str:
    solvers = [TITLES[name] for name in _list_solvers(chart)]
    subject = format_titles(solvers) if solvers else "none"
    opening = f"at length {chart['chance'][-1].x}, {subject} scored {SOLVED_ACCURACY:.0%} or more"
    return format_sentence(opening, *_format_shortfalls(chart))


def format_pairs_summary(accuracies: Chart, state_bytes: Chart) -> str:
    """Rank the networks at the largest number of pairs, each with the bytes that it carried."""
    phrases = [
        f"{add_article(TITLES[name])} {'' if index else 'got '}{accuracies[name][-1].y:.0%} "
        f"{'with' if index else 'carrying'} {format_bytes(state_bytes[name][-1].y)}"
        for index, name in enumerate(sorted(TITLES, key=lambda name: -accuracies[name][-1].y))
    ]
    chance = accuracies["chance"][-1]
    ranking = format_sentence(
        f"at {format_count(chance.x, 'pair')}, {join_phrases(phrases)}",
        f"guessing gets {chance.y:.0%}",
    )
    unlearned = [TITLES[name] for name in TITLES if accuracies[name][0].y < UNLEARNED_ACCURACY]
    if not unlearned:
        return ranking
    caveat = f"{format_titles(unlearned)} never learned the task, even with one pair"
    return f"{ranking} {format_sentence(caveat)}"


def _is_solved(point: Point) -> bool:
    return round(point.y, 2) >= SOLVED_ACCURACY  # rounded as in the summary


def _list_solvers(chart: Chart) -> list[str]:
    return [name for name in TITLES if _is_solved(chart[name][-1])]


def _format_shortfalls(chart: Chart) -> list[str]:
    """Return one clause about the networks that end below `SOLVED_ACCURACY`, or none."""
    final = {name: chart[name][-1].y for name in TITLES if not _is_solved(chart[name][-1])}
    phrases = [
        f"{add_article(TITLES[name])} {'' if index else 'got '}{final[name]:.0%}"
        for index, name in enumerate(sorted(final, key=lambda name: -final[name]))
    ]
    chance = f"{100 * chart['chance'][-1].y:.3g}%"
    return [f"{join_phrases(phrases)}, where guessing gets {chance}"] if phrases else []
