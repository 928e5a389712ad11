"""The real key, and where it is sent."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from cogpit_referee.mistakes import Mistake

HOW_TO_SET = "Set ANTHROPIC_API_KEY (and ANTHROPIC_BASE_URL, for a local model)."


@dataclass(frozen=True)
class Credentials:
    key: str = field(repr=False)
    base_url: str


def credentials_from_environment() -> Credentials | None:
    """None when there is no key. Compose passes an unset variable as an empty one."""
    key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
    if not key:
        return None
    if not (key.isascii() and key.isprintable()):
        raise Mistake("ANTHROPIC_API_KEY holds a character that no key has; copy it again")
    url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
        )
    except ValueError:
        valid = False
    if not valid:
        raise Mistake("ANTHROPIC_BASE_URL must be a URL such as http://127.0.0.1:8080, with no user name")
    return Credentials(key, url.rstrip("/").removesuffix("/v1"))
