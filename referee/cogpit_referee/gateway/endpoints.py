"""Where a model is served, and the key that goes there. Only this module reads a key.

Compose passes an unset variable as an empty one, so the two are the same here.
"""

import ipaddress
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.providers import OLLAMA, Api, Provider
from cogpit_referee.mistakes import Mistake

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
        return shown_url(self.url)


def shown_url(url: str) -> str:
    """Without its query, which may hold a secret."""
    return url.partition("?")[0]


def endpoint_of(model: Model) -> Endpoint | None:
    """None if it needs a key, and has none."""
    if lacks_key(model):
        return None
    variables = key_variables(model)
    variable = next(filter(_value, variables), "")
    key = _value(variable)
    if not (key.isascii() and key.isprintable()):
        raise Mistake(f"{variable} holds a character that no key has; copy it again")
    key_source = variable or (variables[0] if variables else "a key_variable in the model table")
    base_url, url_source = base_url_of(model)
    return Endpoint(_request_url(base_url, model), key, key_source, url_source)


def lacks_key(model: Model) -> bool:
    variables = key_variables(model)
    needed = model.key_variable or (variables and model.provider.needs_key)
    return bool(needed) and not any(map(_value, variables))


def key_status(model: Model) -> str:
    """For the user, who is never shown the key."""
    variables = key_variables(model)
    if variable := next(filter(_value, variables), ""):
        return f"{variable} is set"
    return f"{variables[0]} is not set" if lacks_key(model) else "none needed"


def how_to_give_key(model: Model) -> str:
    advice = f"Set {(key_variables(model) or model.provider.key_variables)[0]} for {model.id}"
    if not model.key_variable and _value(model.provider.url_variable):
        return f"{advice} (any text will do, if its server needs no key)."
    return f"{advice}, or choose another model; `cogpit models` lists the providers."


def key_variables(model: Model) -> tuple[str, ...]:
    """Those that may hold its key. A provider's key is never sent to a server that only a row names."""
    if model.key_variable:
        return (model.key_variable,)
    if model.base_url and _origin(model.base_url) != _origin(provider_url(model.provider)[0]):
        return ()
    return model.provider.key_variables


def variables_holding(keys_in: Iterable[str]) -> frozenset[str]:
    """Those variables, and any other that has a copy of one of their keys."""
    names = frozenset(keys_in)
    keys = [key for key in map(_value, names) if len(key) >= SHORTEST_SECRET]
    return names | {name for name, value in os.environ.items() if any(key in value for key in keys)}


def base_url_of(model: Model) -> tuple[str, str]:
    """With where the user gives it."""
    return (model.base_url, "base_url in the model table") if model.base_url else provider_url(model.provider)


def provider_url(provider: Provider) -> tuple[str, str]:
    """Its base URL, and the variable that gives or would give it."""
    variable = next(filter(_value, (provider.url_variable, provider.server_variable)), "")
    if not variable:
        return provider.server + provider.path, provider.server_variable or provider.url_variable
    try:
        if variable == provider.url_variable:
            return require_url(_value(variable)), variable
        server = require_url(_with_scheme_and_port(_value(variable), provider))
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
    url = base_url or _value(provider.url_variable) or _value(provider.server_variable)
    return provider == OLLAMA and "ollama.com" not in url.lower() and not name.endswith("cloud")


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _origin(url: str) -> tuple[str, str]:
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


def _request_url(base_url: str, model: Model) -> str:
    """A base URL may be a bare server, or have the API's path, or be the whole URL."""
    url: SplitResult = urlsplit(base_url)
    path = url.path.rstrip("/")
    if model.api is Api.MESSAGES:
        path = path.removesuffix("/v1/messages").removesuffix("/v1") + "/v1/messages"
    elif not path.endswith("/chat/completions"):
        path = (path or model.provider.path) + "/chat/completions"
    return url._replace(path=path).geturl()
