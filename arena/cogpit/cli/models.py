"""`cogpit models`: lists the providers and prices, or makes a test call to one model."""

from collections.abc import Sequence

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import print_report, tell
from cogpit.formatting import Grid
from cogpit.players.specs import read_model_id
from cogpit_referee import DEFAULT_MODEL
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import PROVIDERS, Model, ModelService, ModelTable, Outcome

# A local server may have to load the model first.
TEST_SECONDS = 60
_RATES = ["input", "output", "cache read", "cache write"]
_NO_PRICE = (
    "This model has no price, so it cannot be used with --max-spend. To give it a price, add it to a "
    "model table (a TOML file), and set COGPIT_MODELS to that file's path."
)


def list_models() -> None:
    table = ModelTable()
    providers = [_provider_row(table[f"{name}:any"]) for name in PROVIDERS]
    print_report(
        [
            Grid(["provider", "api", "base URL", "API key"], providers),
            "",
            _prices([table[model_id] for model_id in table.ids()]),
            "",
            f"Prices are dollars per million tokens. The default model is {DEFAULT_MODEL}.",
            "You can also use a model that is not listed, such as ollama:qwen3. "
            "`cogpit models ID` prints a model's price, and tests it.",
        ]
    )


def _provider_row(model: Model) -> list[str]:
    base_url = model.served_at()[0].partition("?")[0]  # a query may hold a secret
    return [f"{model.provider.name}:", model.api, base_url, model.key_status()]


def test_model(model_id: str) -> bool:
    """Prints a model's prices, calls it once, and returns whether it answered. A missing API key raises a Mistake."""
    model = ModelTable()[read_model_id(model_id)]
    source = f"prices: dollars per million tokens ({model.prices.source})" if model.prices else _NO_PRICE
    print_report([_prices([model]), "", source])
    if model.lacks_key:
        raise Mistake(f"the model cannot be tested without an API key. {model.how_to_give_key()}")
    print_report([f"calling {model.name} at {model.endpoint().place}"])
    return run_blocking(_test_call(model))


async def _test_call(model: Model) -> bool:
    """Calls the model once with its full max_tokens, prints the usage or the error, and returns whether it answered."""
    async with ModelService() as service:
        test, problem = await service.test(model, TEST_SECONDS, max_tokens=model.max_tokens)
    if problem:
        tell(f"error: {problem}")
    else:
        print_report([f"ok: it answered in {test.seconds:.1f} s, {_usage(test.outcome, model)}"])
    return not problem


def _usage(test: Outcome, model: Model) -> str:
    if test.tokens is None:
        return "but did not say how many tokens that took"
    cost = model.cost(test.tokens)
    price = f", for ${cost:.6f}" if cost else ""
    return f"with {test.tokens.prompt} tokens in and {test.tokens.output} out{price}"


def _prices(models: list[Model]) -> Grid:
    rows: list[list[object]] = []
    for model in models:
        usual, *dearer = model.prices.tiers if model.prices else [None]
        rows.append([model.id, *_figures(usual), model.max_tokens, model.key_status()])
        rows += [[f"  over {rates.above:,} tokens", *_figures(rates)] for rates in dearer if rates]
    return Grid(["model", *_RATES, "max_tokens", "API key"], rows, right=[*_RATES, "max_tokens"])


def _figures(rates: Sequence[float] | None) -> list[str]:
    return [f"{rate:g}" for rate in rates[: len(_RATES)]] if rates else ["unknown"] * len(_RATES)
