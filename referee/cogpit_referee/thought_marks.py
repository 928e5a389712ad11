"""How models mark the part of their text that is a thought."""

import re
from typing import NamedTuple


class Marks(NamedTuple):
    """Two patterns, for what opens a thought and what closes it. Letter case does not count."""

    opening: str
    closing: str


def _tags(name: str) -> Marks:
    """As in <think> and </think>, with or without attributes and a prefix such as seed:."""
    inside = rf"\ ?(?:\w{{1,20}}:)?{name}(?:\s[^<>/]{{0,80}})?>"
    return Marks(f"<{inside}", rf"<\ ?/{inside}")


# To know another kind, add a line.
THOUGHT_MARKS = [
    *map(_tags, ("think", "thinking", "thoughts?", "reason(?:ing)?", "reflection", "scratchpad")),
    *map(_tags, ("analysis", "inner_monologue")),
    Marks("<unused94>", "<unused95>"),  # MedGemma
    Marks(r"\AHere is my thought process:", "Here is my response:"),  # Granite
    Marks(r"\AHere are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    Marks(r"\A## Thinking\n", r"## Final Response\b"),  # HuatuoGPT
    Marks(r"\AThinking\.\.\.\n", r"\.\.\.done thinking\."),  # Ollama's own command
    Marks(r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    Marks("◁think▷", "◁/think▷"),  # Kimi
    Marks(
        r"<\|(?:begin|start)_(?:of_)?(?:thought|think|thinking)\|>",
        r"<\|end_(?:of_)?(?:thought|think|thinking)\|>",
    ),
    Marks(r"<\|think(?:ing)?\|>", r"<\|/think(?:ing)?\|>"),
    Marks(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    Marks(r"<\|channel>\ ?thought", r"<channel\|>"),  # Gemma 4
    Marks(
        r"<\|channel\|>\ ?analysis",
        r"<\|channel\|>\ ?final(?:[^{}<]{0,40}(?:<\|constrain\|>\w{0,10})?<\|message\|>)?",
    ),  # gpt-oss
    Marks(
        r"\Aanalysis(?-i:(?=[A-Z]))", "assistantfinal"
    ),  # gpt-oss, where the server drops its special tokens
]

# A match's `lastgroup` says which it is, as in "opens3" or "closes3".
ANY_MARK = "|".join(
    f"(?P<opens{kind}>{marks.opening})|(?P<closes{kind}>{marks.closing})"
    for kind, marks in enumerate(THOUGHT_MARKS)
)
MARK = re.compile(ANY_MARK, re.IGNORECASE)

_LOOKALIKES = str.maketrans("{}<>[]◁▷", "\u2774\u2775\u2039\u203a\u27e6\u27e7\u25c3\u25b9")


def closes(mark: re.Match[str]) -> bool:
    return str(mark.lastgroup).startswith("closes")


def kind_of_mark(mark: re.Match[str]) -> str:
    return str(mark.lastgroup).removeprefix("opens").removeprefix("closes")


def defused(text: str) -> str:
    """With look-alikes for its braces and its marks, so that a model which quotes it is not misread."""

    def lookalike(mark: re.Match[str]) -> str:
        changed = mark[0].translate(_LOOKALIKES)
        return changed if changed != mark[0] else f"{changed[0]}\u00b7{changed[1:]}"

    return re.sub("[{}]", lookalike, MARK.sub(lookalike, text))
