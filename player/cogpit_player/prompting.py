"""The request that a prompt seat sends to its model."""

from typing import Any

from cogpit_proto.v1.seat_pb2 import Ask, Start


def conversation(start: Start, standing_orders: str, ask: Ask) -> dict[str, Any]:
    """The `system` and `messages` of a request. The system part never changes, so it caches."""
    orders = f"STANDING ORDERS from the person you play for:\n{standing_orders}"
    prompt = ask.prompt
    if ask.hint:
        prompt += f"\n\nYour last reply was not accepted: {ask.hint}\nReply again, with one JSON object."
    return {
        "system": [
            {"type": "text", "text": start.rules},
            {"type": "text", "text": orders, "cache_control": {"type": "ephemeral"}},
        ],
        "messages": [{"role": "user", "content": prompt}],
    }
