"""Finds out a server that cuts prompts to fit its context, and answers as if it had read them whole."""

import json
import re

from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api.chat_requests import blocks_of
from cogpit_referee.models.api.messages import error_of
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.model import thinking_budget
from cogpit_referee.models.service.calls import Call
from cogpit_referee.models.service.channel import TEST_TOKENS, Channel

# No tokeniser joins two of these, so a prompt has at least about as many tokens.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}|[^\w\s]+")
FEWEST_TOKENS_PER_PIECE = 0.8
# Contexts are multiples of this. A server that cuts to one, or to half of one, may keep a few tokens more.
CONTEXT_STEP, KEPT_TOKENS = 256, 4
# With a context of so many tokens, a bot's prompt that does not fit is the bot's own fault.
AMPLE_CONTEXT = 8192
_MORE_TEXT = " This sentence makes the prompt longer." * 8


async def require_whole_prompt(call: Call, outcome: Outcome, channel: Channel) -> None:
    """If the count of tokens is suspect, a longer prompt is sent. One that counts no more was cut, and so was this."""
    count = outcome.tokens.prompt if outcome.tokens else 0
    if count in channel.sound_counts or outcome.context_was_set or not _is_suspect(call, count):
        return
    *earlier, last = call.request["messages"]
    longer = {**last, "content": [*blocks_of(last["content"]), {"type": "text", "text": _MORE_TEXT}]}
    max_tokens = TEST_TOKENS + thinking_budget(call.request)
    request = {**call.request, "messages": [*earlier, longer], "max_tokens": max_tokens}
    async with channel.throttle.permit(failures=1):
        again = (await channel.send(request, call.seconds)).outcome
    if again.trouble or not again.tokens:
        outcome.fail(Trouble.OUTAGE, "could not be asked whether it had cut the prompt")
    elif again.tokens.prompt > count + KEPT_TOKENS:
        channel.sound_counts.add(count)
    else:
        outcome.fail(
            Trouble.SMALL_CONTEXT, f"cuts prompts to {count} tokens, and so drops the start of the rules"
        )
        if count < AMPLE_CONTEXT:
            raise Mistake(channel.diagnosis(outcome))
        outcome.status, outcome.body = 400, json.dumps(error_of(400, outcome.report)).encode()


def _is_suspect(call: Call, count: int) -> bool:
    if count >= CONTEXT_STEP and count % CONTEXT_STEP <= KEPT_TOKENS:
        return True
    if not (count and call.model.provider.cuts_prompts):
        return False
    contents = (call.request.get("system", ""), *(message["content"] for message in call.request["messages"]))
    texts = (block.get("text", "") for content in contents for block in blocks_of(content))
    return count < FEWEST_TOKENS_PER_PIECE * sum(len(_PIECE.findall(text)) for text in texts)
