"""Times how soon a turn's result reaches the students of a large class: python benchmarks/classroom.py [TEAMS]

Each scripted student polls and answers as its page would. The time runs from when the last order of its team is
sent until the student has the next week. The teacher's and the projector's pages are followed too.
"""

import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict

import aiohttp

WEEKS = 12


async def post(session, url, **fields):
    async with session.post(url, json=fields) as response:
        answer = await response.json()
    assert "problem" not in answer, answer
    return answer


async def states(session, link, rest=0.0):
    version = 0
    while True:
        async with session.get(f"{link}state?after={version}") as response:
            state = await response.json()
        yield state
        if state["closed"]:
            return
        version = state["version"]
        if rest:
            await asyncio.sleep(rest)


async def student(session, link, thinking, sent, seen):
    async def answer(team, week, ask):
        await asyncio.sleep(thinking())
        sent[team, week] = time.perf_counter()
        await post(session, f"{link}answer?ask={ask}", order=random.randint(0, 16))

    week = -1
    async with asyncio.TaskGroup() as answers:
        async for state in states(session, link):
            if state.get("view", {}).get("week", -1) > week:
                team, week = state["team"]["name"], state["view"]["week"]
                seen[team, week - 1].append(time.perf_counter())
                if state["ask"]:
                    answers.create_task(answer(team, week, state["ask"]))


async def watch(session, link):
    async for _ in states(session, link, rest=0.3):
        pass


async def measure(teacher, projector, join, teams, thinking):
    sent, seen = {}, defaultdict(list)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        origin = join.rsplit("/", 2)[0]
        links = [origin + (await post(session, join, name=f"S{n}"))["link"] for n in range(4 * teams)]
        async with asyncio.TaskGroup() as pages:
            for link in links:
                pages.create_task(student(session, link, thinking, sent, seen))
            for link in (teacher, projector):
                pages.create_task(watch(session, link))
            await post(session, teacher + "start")
    delays = [arrival - sent[turn] for turn in sent for arrival in seen[turn]]
    assert len(delays) == 4 * teams * WEEKS
    return delays, time.perf_counter() - max(sent.values())


def main(teams):
    paces = {"thinks 0 to 3 s": lambda: random.uniform(0, 3), "answers at once": lambda: 0}
    for pace, thinking in paces.items():
        with tempfile.TemporaryDirectory() as folder:
            flags = [f"--teams={teams}", f"--set=weeks={WEEKS}", "--listen=127.0.0.1:0", f"--out={folder}"]
            command = [sys.executable, "-m", "cogpit", "class", "bullwhip", *flags]
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as server:
                try:
                    links = [server.stdout.readline().split()[-1] for _ in range(3)]
                    delays, closing = asyncio.run(measure(*links, teams, thinking))
                finally:
                    server.terminate()
        median, high = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
        print(
            f"{pace}: median {median:.3f} s, 95% {high:.3f} s, most {max(delays):.3f} s; debrief {closing:.1f} s"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
