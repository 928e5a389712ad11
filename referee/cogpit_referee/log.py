"""Cogpit's log, on standard error. `COGPIT_LOG=json` or `text` turns it on.

An event names a match, a seat, a turn, a model and a cause. It never holds a key, a seed or any text of a player's.
"""

import os
import sys
from functools import cache
from typing import Any, TextIO

from cogpit_referee.mistakes import Mistake


def log_form() -> str:
    form = os.environ.get("COGPIT_LOG", "").strip().lower() or "off"
    if form not in ("json", "text", "off"):
        raise Mistake(f"COGPIT_LOG must be json, text or off, not {form!r}")
    return form


def log(event: str, **fields: object) -> None:
    """Fields that are None are left out."""
    if (form := log_form()) != "off":
        known = {name: value for name, value in fields.items() if value is not None}
        _logger(form, sys.stderr).info(event, **known)


@cache
def _logger(form: str, stream: TextIO) -> Any:
    """It is given every setting here, so that it neither reads nor changes the caller's own structlog."""
    import structlog
    from structlog import processors

    as_text = processors.KeyValueRenderer(key_order=["time", "event"])
    return structlog.wrap_logger(
        structlog.WriteLogger(stream),
        processors=[
            processors.TimeStamper(fmt="iso", key="time"),
            processors.JSONRenderer() if form == "json" else as_text,
        ],
        wrapper_class=structlog.BoundLogger,
        context_class=dict,
    )
