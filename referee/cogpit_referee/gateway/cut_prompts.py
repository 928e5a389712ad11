"""Notices a server that cuts prompts to fit its context, and answers as if it had read them whole."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from cogpit_referee.models import Model

# No tokeniser joins two of these, so a prompt has at least about as many tokens.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]+")
FEWEST_TOKENS_PER_PIECE = 0.8
# A prompt that has grown by so many pieces cannot have kept its count of tokens.
TELLING_GROWTH = 12
# Contexts are multiples of this. A server that cuts to one, or to half of one, may keep a few tokens more.
CONTEXT_STEP, KEPT_TOKENS = 256, 4


class CutPromptWatch:
    """For the calls of one seat, whose prompts differ in little but their length."""

    def __init__(self, model: Model) -> None:
        self._model = model
        # The count of the latest calls, and the pieces of the first of them.
        self._count = self._pieces = 0

    def warning(self, request: Mapping[str, Any], count: int) -> str:
        """Empty, unless that count of prompt tokens is too low for the request."""
        fills_a_context = count >= CONTEXT_STEP and count % CONTEXT_STEP <= KEPT_TOKENS
        if not count or not (fills_a_context or self._model.provider.cuts_prompts):
            self._count = 0
            return ""
        pieces = sum(len(_PIECE.findall(text)) for text in _texts(request))
        if count != self._count:
            self._count, self._pieces = count, pieces
        if count >= FEWEST_TOKENS_PER_PIECE * pieces and pieces - self._pieces < TELLING_GROWTH:
            return ""
        return (
            f"the server of {self._model.id} has counted only {count} tokens in a longer prompt. It seems to cut "
            "prompts to fit its context, so that the model plays without the start of the rules. "
            "Give it a longer context; for Ollama, start it with OLLAMA_CONTEXT_LENGTH=8192"
        )


def _texts(request: Mapping[str, Any]) -> Iterator[str]:
    for content in (request.get("system", ""), *(message["content"] for message in request["messages"])):
        yield from [content] if isinstance(content, str) else (block.get("text", "") for block in content)
