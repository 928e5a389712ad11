"""Where a provider is served, and its keys, as the environment gives them.

Compose passes an unset variable as an empty one, so the two are the same here.
"""

import ipaddress
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.providers import OLLAMA, Api, Provider

# A key that is shorter is a local server's placeholder, and may be a word.
SHORTEST_SECRET = 12


@dataclass(frozen=True)
class Endpoint:
    # What requests are posted to.
    url: str
    # Empty for a server that is sent none.
    key: str = field(repr=False)
    # Where the user gives each of the two, for messages.
    key_source: str
    url_source: str

    @property
    def place(self) -> str:
        """The URL without its query, which may hold a secret."""
        return self.url.partition("?")[0]

    @property
    def is_local(self) -> bool:
        return is_local(urlsplit(self.url).hostname or "")


def variables_holding(keys_in: Iterable[str]) -> frozenset[str]:
    """Those variables, and any other that has a copy of one of their keys."""
    names = frozenset(keys_in)
    keys = [key for key in map(variable_value, names) if len(key) >= SHORTEST_SECRET]
    return names | {name for name, value in os.environ.items() if any(key in value for key in keys)}


def provider_url(provider: Provider) -> tuple[str, str]:
    """Its base URL, and the variable that gives or would give it."""
    variable = next(filter(variable_value, (provider.url_variable, provider.server_variable)), "")
    if not variable:
        return provider.server + provider.path, provider.server_variable or provider.url_variable
    try:
        if variable == provider.url_variable:
            return require_url(variable_value(variable)), variable
        server = require_url(_with_scheme_and_port(variable_value(variable), provider))
    except ValueError:
        raise Mistake(f"{variable} must be a URL such as {provider.server}, with no user name") from None
    return server.rstrip("/").removesuffix(provider.path) + provider.path, variable


def require_url(text: str) -> str:
    """Raises ValueError, which does not show the text, since that may hold a password."""
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and url.username is None
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("it must be a URL such as http://127.0.0.1:8080, with no user name")
    return text.strip()


def is_local(host: str) -> bool:
    """Whether that name or address is this machine's own."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in ("localhost", "host.docker.internal") or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def is_own_ollama(provider: Provider, name: str, base_url: str) -> bool:
    """Whether it is a model of Ollama's that does not run in Ollama's cloud."""
    url = base_url or variable_value(provider.url_variable) or variable_value(provider.server_variable)
    return provider == OLLAMA and "ollama.com" not in url.lower() and not name.endswith("cloud")


def variable_value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def origin_of(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower()


def _with_scheme_and_port(server: str, provider: Provider) -> str:
    """OLLAMA_HOST is often just a host or a port."""
    if "://" in server:
        return server
    usual, given = urlsplit(provider.server), urlsplit(f"//{server}")
    host = given.netloc if given.hostname else f"{usual.hostname}{given.netloc}"
    port = f":{usual.port}" if usual.port and not given.port else ""
    return f"{usual.scheme}://{host}{port}{given.path}"


def request_url(base_url: str, api: Api, provider: Provider) -> str:
    """A base URL may be a bare server, or have the API's path, or be the whole URL."""
    url: SplitResult = urlsplit(base_url)
    path = url.path.rstrip("/")
    if api is Api.MESSAGES:
        path = path.removesuffix("/v1/messages").removesuffix("/v1") + "/v1/messages"
    elif not path.endswith("/chat/completions"):
        path = (path or provider.path) + "/chat/completions"
    return url._replace(path=path).geturl()
