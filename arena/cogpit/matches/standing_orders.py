"""Reads a prompt seat's standing orders, and says when they look like something else."""

import os
import re
from pathlib import Path
from typing import Any

from cogpit.listener import Listener
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.replies import cut

_SAVE_AS_TEXT = "save it as plain text (.txt, UTF-8)"
_DOCUMENT_SUFFIXES = (".doc", ".docx", ".odt", ".pages", ".pdf")
_FILE_NAME = re.compile(r"\S+\.(txt|text|md|markdown|prompt|rtf|docx?|odt|pages|pdf)", re.IGNORECASE)
_MARKUP = re.compile(
    r"\A\s*\{\\rtf|urn:schemas-microsoft-com:office|schemas\.(microsoft\.com/office|openxmlformats)"
)


def orders_in_file(path: Path, listener: Listener, *, rated: bool) -> str:
    try:
        orders = read_input(path, "prompt file")
    except Mistake:
        if path.suffix.lower() in _DOCUMENT_SUFFIXES and os.path.isfile(path):
            raise Mistake(f"the prompt file {path} is a Word or other document; {_SAVE_AS_TEXT}") from None
        raise
    if not orders.strip():
        raise Mistake(f"the prompt file {path} is empty")
    if _MARKUP.search(orders):
        if rated:
            raise Mistake(f"the prompt file {path} is RTF or a Word document; {_SAVE_AS_TEXT}")
        listener.warn(
            f"the prompt file {path} is RTF or a Word document, so the model is sent its markup; {_SAVE_AS_TEXT}"
        )
    return orders


def refuse_file_name(text: str, folder: Path) -> None:
    if os.path.isfile(folder / os.path.expanduser(text)) or _FILE_NAME.fullmatch(text):
        raise Mistake(
            f"the standing orders would be just the words {text!r}; to send a file, write prompt:@{text}"
        )


def within_cap(orders: str, game: type[Game[Any]], listener: Listener, *, rated: bool) -> str:
    orders, cap = orders.strip(), game.standing_orders_cap
    if len(orders) > cap and rated:
        raise Mistake(
            f"the standing orders have {len(orders)} characters; shorten them to {cap}, the cap in {game.name}"
        )
    if len(orders) > cap:
        listener.warn(f"standing orders of {len(orders)} characters are cut to {cap}, the cap in {game.name}")
    return cut(orders, cap)
