"""Sends requests to the real model services."""

import asyncio
import contextlib
import os
import ssl
import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import truststore

from cogpit_referee.mistakes import Mistake
from cogpit_referee.models.api import ollama
from cogpit_referee.models.api.chat_requests import chat_request
from cogpit_referee.models.api.exchange import Exchange
from cogpit_referee.models.api.messages import MALFORMED
from cogpit_referee.models.api.outcome import Outcome, Trouble
from cogpit_referee.models.endpoints import is_local
from cogpit_referee.models.model import Model
from cogpit_referee.models.prices import Tokens
from cogpit_referee.models.providers import OLLAMA, Api

_KEY_REFUSED = (401, 403)
LISTING_SECONDS = 10


class _Route:
    """The way to one model."""

    def __init__(self, model: Model) -> None:
        self.endpoint = endpoint = model.endpoint()
        self.proxy = _proxy_for(endpoint.url)
        # The headers that carry the key, in the order to try them, until one set is accepted.
        self.headers = [each | model.further_headers() for each in _ways_to_send(endpoint.key, model.api)]
        # Where Ollama's own API is, until the server turns out to have none. Otherwise "".
        self.native_url = ""
        if model.provider == OLLAMA and endpoint.url.endswith("/v1/chat/completions"):
            self.native_url = endpoint.url.removesuffix("/v1/chat/completions") + "/api/chat"
        # It only grows, so that the server seldom loads the model again.
        self.context = ollama.SMALLEST_CONTEXT


class HttpClient:
    """The connections to the providers, and the real keys. Each key is sent only along its own model's route."""

    def __init__(self) -> None:
        self._routes: dict[str, _Route] = {}
        # It does not trust the environment, or it would send what .netrc holds.
        self._session = aiohttp.ClientSession(
            # How many calls are in flight is the caller's to decide.
            connector=aiohttp.TCPConnector(limit=0, ssl=_trusted_authorities()),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=1024 * 1024,
        )

    async def close(self) -> None:
        await self._session.close()

    def _route(self, model: Model) -> _Route:
        if model.id not in self._routes:
            self._routes[model.id] = _Route(model)
        return self._routes[model.id]

    async def ollama_digest(self, model: Model) -> str:
        """Returns the digest that Ollama has of the model, or "" if its server does not say."""
        route = self._route(model)
        if route.native_url:
            url = route.native_url.removesuffix("/chat") + "/tags"
            with contextlib.suppress(aiohttp.ClientError, TimeoutError, *MALFORMED):
                async with (
                    asyncio.timeout(LISTING_SECONDS),
                    self._session.get(
                        url, headers=route.headers[0], proxy=route.proxy, allow_redirects=False
                    ) as response,
                ):
                    return ollama.digest_in(await response.json(content_type=None), model.name)
        return ""

    async def send(self, model: Model, request: Mapping[str, Any], outcome: Outcome) -> None:
        """Sends a Messages request, in the model's own API. The outcome is filled in as it goes."""
        route = self._route(model)
        body = chat_request(request, model) if model.api is Api.CHAT else _messages_request(request, model)
        if route.native_url and ollama.is_plain(body):
            route.context = max(route.context, ollama.context_for(body))
            outcome.context_was_set = True
            await self._exchange(model, route.native_url, ollama.native_request(body, route.context), outcome)
            if outcome.trouble is not Trouble.WRONG_ADDRESS:
                return
            route.native_url = ""  # such as behind a proxy that serves only chat completions
            vars(outcome).update(vars(Outcome()))
        await self._exchange(model, route.endpoint.url, body, outcome)

    async def _exchange(self, model: Model, url: str, body: Mapping[str, Any], outcome: Outcome) -> None:
        route = self._routes[model.id]
        exchange = Exchange(model, route.endpoint.key, outcome, stream=bool(body.get("stream")))
        try:
            async with await self._post(route, url, body) as response:
                await exchange.read(response)
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            outcome.tokens, outcome.was_not_reached = Tokens(), True
            outcome.fail(*_why_not_reached(error, route))
        except (aiohttp.ClientError, aiohttp.http_exceptions.HttpProcessingError):
            outcome.fail(Trouble.OUTAGE, "broke the connection")
        except MALFORMED:
            outcome.fail(Trouble.OUTAGE, "sent something that is not a message")

    async def _post(self, route: _Route, url: str, body: Mapping[str, Any]) -> aiohttp.ClientResponse:
        """If the key is refused however it is sent, a 403 says more than a 401."""
        responses = []
        try:
            for headers in route.headers:
                response = await self._session.post(
                    url, json=body, headers=headers, proxy=route.proxy, allow_redirects=False
                )
                responses.append(response)
                if response.status == 200:
                    route.headers = [headers]
                if response.status not in _KEY_REFUSED:
                    return responses.pop()
            responses.sort(key=lambda each: each.status == 401)
            return responses.pop(0)
        finally:
            for unread in responses:
                unread.release()


def _trusted_authorities() -> ssl.SSLContext:
    """Those of the system's own store, and any that SSL_CERT_FILE names."""
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if path := os.environ.get("SSL_CERT_FILE"):
        try:
            context.load_verify_locations(path)
        except OSError:
            raise Mistake(
                f"SSL_CERT_FILE names {path}, which is not a readable file of certificates"
            ) from None
    return context


def _messages_request(request: Mapping[str, Any], model: Model) -> dict[str, Any]:
    shown = {"thinking": {"type": "adaptive", "display": "summarized"}} if model.summarize_thinking else {}
    return {**shown, **request, "model": model.name}


def _ways_to_send(key: str, api: Api) -> list[dict[str, str]]:
    """A Messages server may take only one of two headers, and Bedrock refuses a request that has both."""
    bearer = {"Authorization": f"Bearer {key}"} if key else {}
    if api is Api.CHAT:
        return [bearer]
    version = {"anthropic-version": "2023-06-01"}
    return [{**version, "x-api-key": key}, {**version, **bearer}] if key else [version]


def _proxy_for(url: str) -> str | None:
    """The one that the usual variables name. This machine is always reached directly."""
    parts = urlsplit(url)
    if is_local(parts.hostname or "") or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxy = urllib.request.getproxies().get(parts.scheme)
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _why_not_reached(error: aiohttp.ClientError, route: _Route) -> tuple[Trouble, str]:
    """The error's own text is never used whole, since it may hold the proxy's password."""
    where = f"at {urlsplit(route.endpoint.url).netloc}" + (" through the proxy" if route.proxy else "")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", "")
        return Trouble.UNTRUSTED, f"{where} has a certificate that is not trusted ({why})"
    if isinstance(error, aiohttp.ClientSSLError) and "WRONG_VERSION_NUMBER" in str(error.os_error):
        return Trouble.WRONG_ADDRESS, f"{where} does not speak https"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        why = f"the proxy answered {error.status}"
    elif isinstance(error, aiohttp.ClientConnectorDNSError):
        why = "the name was not found"
    elif isinstance(error, aiohttp.ClientConnectorError):
        why = os.strerror(error.errno).lower() if error.errno and error.errno > 1 else "the connection failed"
    else:
        why = "no connection came about within 5 seconds"
    return Trouble.OUTAGE, f"could not be reached {where} ({why})"
