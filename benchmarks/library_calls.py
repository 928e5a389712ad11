"""The library calls that `commands.py` times, each in a process of its own. A call may print a measure of its own."""

import asyncio
import itertools
import random
import sys
import time

import cogpit


def steps_a_second(step, count):
    began = time.process_time()
    for _ in range(int(count)):
        step()
    return f"{int(count) / (time.process_time() - began):.0f} steps a second"


def arrays(game, count):
    """Every agent acts at random. The actions are drawn beforehand, and the resets are timed too."""
    from cogpit.pettingzoo import parallel_env

    env = parallel_env(game)
    env.reset(seed=1)
    for number, agent in enumerate(env.agents):
        env.action_space(agent).seed(number)
    drawn = itertools.cycle(
        [{agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(997)]
    )
    return steps_a_second(
        lambda: env.step(next(drawn)) if env.agents else (env.reset(), env.step(next(drawn))), count
    )


def text(game, count, reward=None):
    env, dice = cogpit.text_env(game, reward=reward), random.Random(1)
    env.reset(seed=1)

    def step():
        number = dice.randrange(10)
        if env.step(f'{{"order": {number}, "run": {number}, "payroll": 30}}')[2]:
            env.reset()

    return steps_a_second(step, count)


def advantage(game, count):
    return text(game, count, "advantage")


def load(folder):
    cogpit.load(folder).to_dict()


def scores(folder):
    return f"{len(cogpit.load(folder).scores())} rows"


def turns(folder):
    return f"{len(cogpit.load(folder).turns())} rows"


def mcp(matches):
    from mcp import Client, StdioServerParameters

    async def play():
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-m", "cogpit", "mcp"])
        ) as client:
            began = time.perf_counter()
            for _ in range(int(matches)):
                await client.call_tool("start", {"game": "bullwhip"})
                for _ in range(36):
                    assert not (await client.call_tool("act", {"reply": {"order": 4}})).is_error
            return f"{1e3 * (time.perf_counter() - began) / (37 * int(matches)):.1f} ms a call"

    return asyncio.run(play())


def board(entrants):
    """Times the refresh after one upload. The entrants differ in skill, and share each seed's luck."""
    from cogpit.competition.served import board as served
    from cogpit.store import BoardResult

    dice = random.Random(1)
    luck = [dice.gauss(0, 100) for _ in range(30)]

    def line(number):
        skill = dice.gauss(-500, 80)
        by_seed = [skill + shared + dice.gauss(0, 60) for shared in luck]
        return served.Line(f"entrant {number}", BoardResult(by_seed=by_seed, matches=240, fallback_share=0))

    lines = list(map(line, range(int(entrants))))
    served._standings_of(lines, ())
    began = time.process_time()
    served._standings_of([line(0), *lines[1:]], ())
    return f"{time.process_time() - began:.2f} s a refresh"


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]) or "")
