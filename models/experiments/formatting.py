"""Phrases for the computed summaries under the charts."""

import math
from collections.abc import Iterable

SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
PROPER_NAMES = {"Mamba"}  # model titles that take no article


def join_phrases(phrases: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *leading, last = phrases
    return f"{', '.join(leading)} and {last}" if leading else last


def add_article(title: str) -> str:
    """`title` may be followed by a figure, as in "LSTM (80%)"."""
    return title if title.partition(" (")[0] in PROPER_NAMES else f"the {title}"


def format_titles(titles: Iterable[str]) -> str:
    first, *others = titles
    return join_phrases([add_article(first), *others])


def format_sentence(*clauses: str) -> str:
    """Join clauses with semicolons. Returns "" if there are none."""
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}." if text else ""


def join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def format_count(count: float, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(count: float) -> str:
    for size, unit in ((1e6, "MB"), (1e3, "kB")):
        if count >= size:
            return f"{float(f'{count / size:.3g}'):,g}\xa0{unit}"
    return f"{count:g}\xa0bytes"


def format_strength_ratio(ratio: float) -> str:
    """Return a phrase such as "3,000 times weaker"."""
    factor = max(ratio, 1 / ratio)
    if factor < 1.5:
        return "about as strong"
    if factor < 9e5:
        amount = f"{float(f'{factor:.2g}'):,g}"
    else:
        amount = f"about 10{str(round(math.log10(factor))).translate(SUPERSCRIPT_DIGITS)}"
    return f"{amount} times {'weaker' if ratio < 1 else 'stronger'}"
