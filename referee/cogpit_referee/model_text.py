"""How models mark the part of their text that is a thought."""

import re
from typing import NamedTuple

from cogpit_proto import MAX_REPLY_BYTES

# A brace that is never closed is followed to the end of the text. So many characters may be read in vain.
MOST_READ_IN_VAIN = 2 * MAX_REPLY_BYTES

# A JSON object goes on with a quoted key, or ends at once.
_OBJECT = r'(?P<object>\{\s*+(?:["}]|\Z))'
# What goes on otherwise and then has a key, as in {order: 4}, is prose, and so is any object inside it.
_LOOKALIKE = r"(?P<lookalike>\{[^{}:]*+:)"
_STRING = r'"(?:[^"\\]|\\.)*+"?'

_NO_PROSE = re.compile(r"\s*(?:```\w*\s*)?")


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


_LANDMARKS = re.compile(f"{ANY_MARK}|{_OBJECT}|{_LOOKALIKE}", re.IGNORECASE)

_INSIDE_BRACES = re.compile(f"[{{}}]|{_STRING}|{ANY_MARK}", re.IGNORECASE | re.DOTALL)


class Parts(NamedTuple):
    """What a model's text holds."""

    thought: str
    # The span of the first object. If there is none, `lack` says why, as a hint.
    reply: str
    lack: str
    # Whether nothing stands before that object but thoughts, space and a code fence.
    opens_with_reply: bool = False


def parts_of(text: str) -> Parts:
    if len(text.encode(errors="surrogatepass")) > MAX_REPLY_BYTES:
        return Parts("", "", "the reply was over 64 KiB")
    return _Reader(text).read()


def without_thoughts(text: str) -> str:
    reader = _Reader(text)
    reader.read()
    for span in reversed(reader.thoughts):
        text = text[: span.start] + ("" if span.stop is None else text[span.stop :])
    return text


class _Reader:
    """It reads on past the first object, since a closing tag can turn all that came before it into a thought."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._read_in_vain = 0
        self._begin_at(0)

    def _begin_at(self, index: int) -> None:
        """All the text before that index is thought."""
        self.thoughts = [slice(0, index)]
        self._reply, self._lack = "", "the reply held no JSON object; begin it with {"
        self._met_object = self._opens_with_reply = False

    def read(self) -> Parts:
        at = 0
        while found := _LANDMARKS.search(self._text, at):
            if found.lastgroup in ("object", "lookalike"):
                at = self._pass_braces(found)
            elif closes(found):
                # Some servers put the opening tag in the prompt, so that only this one comes back.
                at = found.end()
                self._begin_at(at)
            else:
                at = self._pass_thought(found)
        thoughts = (MARK.sub("", self._text[span]).strip() for span in self.thoughts)
        return Parts("\n".join(filter(None, thoughts)), self._reply, self._lack, self._opens_with_reply)

    def _pass_thought(self, opening: re.Match[str]) -> int:
        """Gives the index after it. Any closing tag ends it, but for that of another kind of thought inside it."""
        inside = set()
        for tag in MARK.finditer(self._text, opening.end()):
            if not closes(tag):
                inside.add(kind_of_mark(tag))
            elif kind_of_mark(tag) == kind_of_mark(opening) or kind_of_mark(tag) not in inside:
                self.thoughts.append(slice(opening.start(), tag.end()))
                return tag.end()
        self.thoughts.append(slice(opening.start(), None))
        if not self._met_object:
            self._lack = "the thought was never closed; think less, and end with the JSON object"
        return len(self._text)

    def _pass_braces(self, opening: re.Match[str]) -> int:
        """Gives the index after the span, or after its first brace if it is never closed."""
        end = self._end_of_span(opening.start())
        if not self._met_object and opening["lookalike"]:
            self._lack = "the reply held no JSON object; put each key and each string in double quotes"
        elif not self._met_object:
            self._met_object = True
            self._opens_with_reply = bool(
                _NO_PROSE.fullmatch(self._text, self.thoughts[-1].stop, opening.start())
            )
            self._reply = self._text[opening.start() : end] if end else ""
            self._lack = "the JSON object was never closed with }"
        return end or opening.start() + 1

    def _end_of_span(self, start: int) -> int | None:
        """A tag in one of its strings is text. One outside them ends the draft that the span was."""
        if self._read_in_vain > MOST_READ_IN_VAIN:
            return None
        depth, read_to = 0, len(self._text)
        for token in _INSIDE_BRACES.finditer(self._text, start):
            if token.lastgroup:
                read_to = token.end()
                break
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                return token.end()
        self._read_in_vain += read_to - start
        return None
