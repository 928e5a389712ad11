"""`cogpit models`."""

import time

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import print_report, tell
from cogpit.formatting import Grid
from cogpit.matches.specs import read_model_id
from cogpit_referee.gateway import DEFAULT_MODEL
from cogpit_referee.gateway.endpoints import endpoint_of, how_to_give_key, key_status, provider_url, shown_url
from cogpit_referee.gateway.models import Model
from cogpit_referee.gateway.outcome import Outcome
from cogpit_referee.gateway.prices import Rates
from cogpit_referee.gateway.providers import PROVIDERS
from cogpit_referee.gateway.spending import MatchSpending
from cogpit_referee.gateway.table import ModelTable
from cogpit_referee.mistakes import Mistake

# A local server may have to load the model first.
TEST_SECONDS = 60
_RATES = ["input", "output", "cache read", "cache write"]
_NO_PRICE = (
    "It has no price, so --max-spend refuses it. A row in a table named by COGPIT_MODELS can give it one."
)


def list_models() -> None:
    table = ModelTable()
    providers = [
        [f"{each.name}:", each.api, shown_url(provider_url(each)[0]), key_status(table[f"{each.name}:any"])]
        for each in PROVIDERS.values()
    ]
    print_report(
        [
            Grid(["provider", "api", "base URL", "key"], providers),
            "",
            _prices([table[model_id] for model_id in table.ids()]),
            "",
            f"Prices are dollars per million tokens. The default model is {DEFAULT_MODEL}.",
            "Any other id works too, as in ollama:qwen3. `cogpit models ID` gives its price, and tests it.",
        ]
    )


def test_model(model_id: str) -> bool:
    """False if its service is failing for now. What the user has to mend is a Mistake."""
    from cogpit_referee.gateway.probe import diagnosis, require_usable

    model = ModelTable()[read_model_id(model_id)]
    source = f"prices: dollars per million tokens ({model.prices.source})" if model.prices else _NO_PRICE
    print_report([_prices([model]), "", source])
    endpoint = endpoint_of(model)
    if endpoint is None:
        raise Mistake(f"there is no key to test it with. {how_to_give_key(model)}")
    print_report([f"calling {model.name} at {endpoint.place}"])
    test, seconds = run_blocking(_test_call(model))
    require_usable(test, model, endpoint)
    if test.trouble:
        tell(f"error: {diagnosis(test, model, endpoint)}")
    else:
        print_report([f"ok: it answered in {seconds:.1f} s, {_usage(test, model)}"])
    return not test.trouble


async def _test_call(model: Model) -> tuple[Outcome, float]:
    from cogpit_referee.gateway.probe import probe
    from cogpit_referee.gateway.service import Services

    async with Services({model.id: model}) as services:
        began = time.monotonic()
        return await probe(services, model, MatchSpending(), TEST_SECONDS), time.monotonic() - began


def _usage(test: Outcome, model: Model) -> str:
    if test.tokens is None:
        return "but did not say how many tokens that took"
    cost = model.cost(test.tokens)
    return f"with {test.tokens.prompt} tokens in and {test.tokens.output} out" + (
        f", for ${cost:.6f}" if cost else ""
    )


def _prices(models: list[Model]) -> Grid:
    rows: list[list[object]] = []
    for model in models:
        usual, *dearer = model.prices.tiers if model.prices else [None]
        rows.append([model.id, *_figures(usual), model.max_tokens, key_status(model)])
        rows += [[f"  over {rates.above:,} tokens", *_figures(rates)] for rates in dearer if rates]
    return Grid(["model", *_RATES, "max_tokens", "key"], rows, right=[*_RATES, "max_tokens"])


def _figures(rates: Rates | None) -> list[str]:
    return [f"{rate:g}" for rate in rates[: len(_RATES)]] if rates else ["unknown"] * len(_RATES)
