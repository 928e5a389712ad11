"""Reads a setting that is one figure, or several."""

import re

from cogpit_referee.replies import number


def figures_in(given: object) -> list[float]:
    """From a number, a list, or text such as `4, 4, 8`. It is empty if any part is no number."""
    text = ",".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    parts = re.split(r"\s*[,;]\s*|\s+", text.strip().removeprefix("[").removesuffix("]").strip().rstrip(","))
    figures = [float(figure) + 0 for part in parts if (figure := number(part)) is not None]
    return figures if len(figures) == len(parts) else []
