"""The model service by itself, on a fake clock."""

import asyncio
from dataclasses import replace

import pytest

from cogpit_referee.errors import OutOfBudget, Stopped
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Ledger, Trouble
from support.fake_clock import with_a_fake_clock
from support.service import is_test_call
from support.simulated import CALL_COST, HANG, Provider, call, default_model, now, service_on

either_way = pytest.mark.parametrize("rated", [False, True])


@either_way
@with_a_fake_clock
async def test_a_model_gets_one_test_call_however_many_matches_check_it(rated):
    provider = Provider()
    service = service_on(provider, rated=rated)
    await asyncio.gather(*(service.check(default_model(), "seat 0") for _ in range(5)))
    assert provider.tests == 1


@either_way
@with_a_fake_clock
async def test_a_rows_concurrency_holds_and_its_queue_is_not_charged(rated):
    provider, model = Provider(seconds=10), replace(default_model(), concurrency=1)
    service = service_on(provider, rated=rated)
    deliveries = await asyncio.gather(*(service.deliver(call(str(n), model, seconds=15)) for n in range(5)))
    assert provider.most_in_flight == 1
    assert [(each.failure, each.seconds) for each in deliveries] == [(None, 10)] * 5


@either_way
@with_a_fake_clock
async def test_a_rows_requests_a_minute_hold(rated):
    provider, model = Provider(), replace(default_model(), requests_per_minute=6)
    service = service_on(provider, rated=rated)
    await asyncio.gather(*(service.deliver(call(str(n), model)) for n in range(20)))
    assert (
        min(later - earlier for earlier, later in zip(provider.times, provider.times[6:], strict=False))
        >= 59.99
    )


@with_a_fake_clock
async def test_a_rated_call_outlasts_an_outage_that_is_longer_than_its_clock():
    provider = Provider()
    provider.fault = lambda request: (Trouble.OUTAGE, 0) if now() < 200 else None
    delivery = await service_on(provider, rated=True).deliver(call("Hi.", seconds=5))
    assert delivery.failure is None
    assert delivery.seconds == pytest.approx(1)
    assert provider.paid.total() == 1


@with_a_fake_clock
async def test_a_service_that_never_comes_back_stops_the_run_after_five_minutes():
    provider = Provider()
    provider.fault = lambda request: (Trouble.OUTAGE, 0)
    with pytest.raises(Stopped, match="is not back within 300 seconds"):
        await service_on(provider, rated=True).deliver(call("Hi."))
    assert 300 <= now() < 330


@pytest.mark.parametrize(("fault", "cause"), [((Trouble.OUTAGE, 0), "error"), (HANG, "timeout")])
@with_a_fake_clock
async def test_only_the_request_that_fails_beside_a_working_service_is_blamed(fault, cause):
    provider = Provider()
    provider.fault = lambda request: fault if request["messages"][0]["content"] == "Poison." else None
    service = service_on(provider, rated=True)
    poison, honest = await asyncio.gather(
        service.deliver(call("Poison.", by_cogpit=False)), service.deliver(call("Hi."))
    )
    assert poison.blamed
    assert poison.failure.cause == cause
    assert honest.failure is None


@with_a_fake_clock
async def test_a_bad_key_in_mid_run_is_a_mistake_once_a_test_call_bears_it_out():
    provider = Provider()
    provider.fault = lambda request: (Trouble.BAD_KEY, 0)
    with pytest.raises(Mistake, match="the model service said no"):
        await service_on(provider, rated=True).deliver(call("Hi."))
    provider.fault = lambda request: None if is_test_call(request) else (Trouble.BAD_KEY, 0)
    assert (await service_on(provider, rated=True).deliver(call("Hi.", by_cogpit=False))).blamed


@with_a_fake_clock
async def test_the_ledger_is_saved_at_its_worst_before_a_call_and_corrected_after_it():
    saved, hello = [], call("Hi.")
    await service_on(Provider(), Ledger(spent=2, save=saved.append), rated=False).deliver(hello)
    assert saved == pytest.approx([2 + hello.model.worst_cost(hello.request), 2 + CALL_COST])


@with_a_fake_clock
async def test_a_call_waits_for_those_in_flight_to_be_settled_before_it_is_found_too_dear():
    provider, worst = Provider(), default_model().worst_cost(call("0").request)
    service = service_on(provider, Ledger(worst + 3.5 * CALL_COST), rated=True)
    ends = await asyncio.gather(*(service.deliver(call(str(n))) for n in range(6)), return_exceptions=True)
    assert [isinstance(each, OutOfBudget) for each in ends] == [False] * 4 + [True] * 2
    assert service.ledger.total == pytest.approx(4 * CALL_COST)


def refusing_all_but_small_calls(until):
    """As a limit on tokens does, with no retry-after."""
    return lambda request: (Trouble.RATE_LIMIT, 0) if request["max_tokens"] > 16 and now() < until else None


@pytest.mark.parametrize("by_cogpit", [True, False], ids=["a prompt", "a bot"])
@with_a_fake_clock
async def test_a_limit_on_tokens_is_waited_out_or_named_and_never_blamed(by_cogpit):
    provider, hello = Provider(), call("Hi.", by_cogpit=by_cogpit)
    provider.fault = refusing_all_but_small_calls(until=200)
    assert (await service_on(provider, rated=True).deliver(hello)).failure is None
    provider.fault = refusing_all_but_small_calls(until=10**6)
    with pytest.raises(Stopped, match="If its limit on tokens is too low"):
        await service_on(provider, rated=True).deliver(hello)


@with_a_fake_clock
async def test_a_request_that_cogpit_built_is_not_blamed_though_every_test_call_passes():
    provider = Provider()
    provider.fault = lambda request: None if is_test_call(request) else (Trouble.RATE_LIMIT, 0)
    with pytest.raises(Stopped):
        await service_on(provider, rated=True).deliver(call("Hi."))


@with_a_fake_clock
async def test_a_bots_request_is_blamed_after_ninety_seconds_and_holds_up_no_other():
    provider = Provider()
    provider.fault = lambda request: (Trouble.RATE_LIMIT, 0) if "Poison." in str(request) else None
    service = service_on(provider, rated=True)
    poison = asyncio.create_task(service.deliver(call("Poison.", by_cogpit=False)))
    for week in range(36):
        await service.deliver(call(str(week)))
    assert now() < 38
    assert (await poison).blamed
    assert 90 <= now() < 105


@with_a_fake_clock
async def test_three_hung_calls_in_a_row_are_not_blamed_on_a_player_that_has_had_answers():
    provider = Provider()
    provider.fault = lambda request: (
        HANG if not is_test_call(request) and 1 <= provider.paid.total() <= 3 else None
    )
    service = service_on(provider, rated=True)
    await service.deliver(call("Hi."))
    delivery = await service.deliver(call("Again."))
    assert delivery.failure is None
    assert delivery.wasted == (None,) * 3
