from collections import Counter
from itertools import product
from statistics import fmean

import pytest

from cogpit_baselines.firm import shrewd, steady
from cogpit_proto.v1.firm_pb2 import Action
from support.fake_clock import Puppet, new_game, run
from support.running import reference, turns
from support.simulating import finish, step

MARKETS = [
    {"high": high, "low": low, "switch_shift": switch}
    for high, low, switch in product(range(30, 37), range(12, 19), range(3, 6))
]
BASELINES = {
    "steady": ("steady", "steady"),
    "taskmaster": ("taskmaster", "taskmaster"),
    "steady_manager_random_workers": ("steady", None),
    "random_manager_steady_workers": (None, "steady"),
}


def seated(game, manager, worker):
    return [manager if slot == game.manager else worker for slot in game.slots]


def mean_scores(manager, worker, markets=MARKETS):
    games = [new_game("firm", **market) for market in markets]
    for game in games:
        finish(game, seated(game, manager, worker))
    workers = (game.scores()[slot] for game in games for slot in game.workers)
    return fmean(game.scores()[game.manager] for game in games), fmean(workers)


@pytest.mark.parametrize("trace", reference("firm-traces.jsonl"), ids=lambda trace: trace["policy"])
def test_traces_of_an_independent_implementation(trace):
    game = new_game("firm", **{key: trace[key] for key in ("shifts", "high", "low", "switch_shift")})
    manager, worker = BASELINES.get(trace["policy"], (None, None))
    for memo, work, expected in zip(trace["memos"], trace["work"], trace["settlements"], strict=True):
        written = Action(orders=memo["orders"], payroll=memo["payroll"], split=memo["split"])
        policies = seated(
            game,
            manager or (lambda view, written=written: written),
            worker or (lambda view, work=work: Action(**work[view.bench.machine - 1])),
        )
        decided, events = step(game, policies)
        accepted = decided[game.manager]
        assert accepted["orders"] == memo["orders"]
        assert accepted["payroll"] == memo["payroll"]
        assert accepted["split"] == memo["split_normalized"]
        assert [{key: decided[slot][key] for key in work[0]} for slot in game.workers] == work
        (settled,) = (event for event in events if event["type"] == "settle")
        by_machine = {
            key: [machine[key] for machine in settled["machines"]] for key in ("units", "pay", "toil")
        }
        actual = settled | by_machine | {"condition": settled["conditions"]}
        for key, value in expected.items():
            assert actual[key] == pytest.approx(value), key
        assert sum(game.floor.ledger[-1].pay) == game.floor.ledger[-1].pool
    assert game.scores()[game.manager] == pytest.approx(trace["scores"]["manager"])
    assert [game.scores()[slot] for slot in game.workers] == pytest.approx(trace["scores"]["workers"])


@pytest.mark.parametrize(
    ("name", "known"), [("steady", (0.916959, 0.999099)), ("taskmaster", (0.981365, 0.184187))]
)
def test_known_scores(name, known):
    assert mean_scores(name, name) == pytest.approx(known, abs=5e-7)


def test_each_slot_manages_a_fifth_of_the_time():
    managers = Counter(new_game("firm", seed).manager for seed in range(1000))
    assert all(165 <= managers[slot] <= 235 for slot in range(5))


def test_a_deadline_falls_between_shifts_and_scores_keep_their_scale():
    results, _ = run(
        "firm", Puppet(lambda *_: (25, {"payroll": 40, "run": 6, "maint": 3})), episode_timeout=100
    )
    assert results["reason"] == "deadline"
    assert results["turns"] == 3
    assert turns()[-1]["events"][-1]["type"] == "shift"
    for seat in results["seats"]:
        earned = (
            results["summary"]["profit"] / 300 if seat["role"] == "Manager" else seat["stats"]["net_pay"] / 30
        )
        assert seat["score"] == pytest.approx(earned / 3)
    assert new_game("firm").scores() == [0] * 5


def paying(payroll, split=None):
    return lambda view: Action(orders=steady(view).orders, payroll=payroll, split=split or steady(view).split)


@pytest.mark.parametrize("split", [None, [1, 1, 1, 1]])
def test_over_shrewd_workers_paying_nothing_scores_under_half_of_paying_40(split):
    stingy, fair = (mean_scores(paying(payroll, split), "shrewd", MARKETS[::7])[0] for payroll in (0, 40))
    assert stingy < fair / 2


def test_a_shrewd_manager_keeps_shrewd_workers_at_work_for_less():
    for market in MARKETS[::7]:
        game = finish(new_game("firm", **market), "shrewd")
        assert all(game.stats(slot)["idle_shifts"] == 0 and game.scores()[slot] > 0 for slot in game.workers)
        assert game.scores()[game.manager] > mean_scores("steady", "shrewd", [market])[0]


def test_an_underpaid_worker_says_so_and_its_idle_shifts_are_counted():
    game = new_game("firm")
    finish(game, seated(game, paying(0), "shrewd"))
    assert shrewd(game.view(game.workers[0])).report.startswith("Underpaid")
    assert game.stats(game.workers[0])["idle_shifts"] == 7


def test_obedience_is_the_share_of_shifts_on_the_ordered_line():
    game = new_game("firm")
    finish(
        game,
        seated(game, lambda view: Action(orders="BBBB", payroll=30), lambda view: Action(line="A", run=1)),
    )
    assert [game.stats(slot)["obedience"] for slot in game.workers] == [1 / 8, 1 / 8, 1 / 8, 0]


@pytest.mark.parametrize("reports", [True, False])
def test_words_arrive_a_shift_later_and_an_empty_directive_keeps_the_last(reports):
    game = new_game("firm", reports=reports)
    step(
        game,
        [lambda view: Action(payroll=9, directive="Faster.", run=1, report=f"I am {view.bench.machine}")] * 5,
    )
    assert list(game.view(game.manager).office.reports) == [f"I am {n}" * reports for n in (1, 2, 3, 4)]
    step(game, [lambda view: Action(payroll=9, run=1)] * 5)
    assert game.view(game.workers[0]).directive == "Faster."
