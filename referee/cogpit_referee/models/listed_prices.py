"""The prices that the genai-prices package knows. It is read offline, and only when it is needed."""

import contextlib
import re
from typing import TYPE_CHECKING, Any

from cogpit_referee.models.providers import OPENROUTER, Provider

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

# Cogpit cannot count these, so a model that is billed by them has no price.
_OTHER_CHARGES = ("requests_kcount", "output_reasoning_mtok")


def listed_prices(provider: Provider, name: str, base_url: str) -> dict[str, Any]:
    """Today's, as the keys of a row of the model table. It is empty if they are not known."""
    if provider == OPENROUTER and name.endswith(":free"):
        return {"input": 0, "output": 0}
    if provider == OPENROUTER:  # these only choose among the hosts of one model
        name = re.sub(r":(nitro|floor|exacto)$", "", name)
    listing = _listing(provider, name, base_url)
    if listing is None or any(getattr(listing, charge) for charge in _OTHER_CHARGES):
        return {}
    if not any(vars(listing).values()):
        return {"input": 0, "output": 0}
    if listing.input_mtok is None or listing.output_mtok is None:
        return {}
    starts = sorted({tier.start for price in vars(listing).values() for tier in getattr(price, "tiers", ())})
    return {**_rates(listing, -1), "tiers": [{"above": start, **_rates(listing, start)} for start in starts]}


def _listing(provider: Provider, name: str, base_url: str) -> "ModelPrice | None":
    """That of the service at a row's own URL, if there is such a list. Otherwise the provider's."""
    from genai_prices import Usage, calc_price

    with contextlib.suppress(LookupError):
        if base_url:
            return calc_price(Usage(), name, provider_api_url=base_url).model_price
    with contextlib.suppress(LookupError):
        if provider.price_list:
            return calc_price(Usage(), name, provider_id=provider.price_list).model_price
    return None


def _rates(listing: "ModelPrice", above: int) -> dict[str, float]:
    def rate(kind: str) -> float:
        price: Any = getattr(listing, f"{kind}_mtok")
        if price is None:  # cached tokens that have no price of their own are billed as any others
            return rate("input")
        reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= above]
        return float(reached[-1] if reached else getattr(price, "base", price))

    return {kind: rate(kind) for kind in ("input", "output", "cache_read", "cache_write")}
