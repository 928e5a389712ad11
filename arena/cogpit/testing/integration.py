"""Checks of a game with the rest of Cogpit: the referee, the pages and PettingZoo."""

import tempfile
from importlib.metadata import entry_points
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.matches.plan import PlayOptions, plan_play
from cogpit.matches.run import run_match
from cogpit.testing.trial import Trial, require
from cogpit.viewer.pages import game_folder
from cogpit_referee.replays import read_replay
from cogpit_referee.verifying import verify

SAMPLED_STEPS = 100


def a_match_among_baselines_verifies(trial: Trial) -> None:
    seats = [f"scripted:{name}" for name in trial.mixed_team(trial.new_game())]
    with tempfile.TemporaryDirectory() as folder:
        options = PlayOptions(Path(folder), in_process=True)
        plan = plan_play(trial.game.name, seats, 7, {**trial.game.trial_settings, **trial.settings}, options)
        results = run_blocking(run_match(plan))
        require(not any(seat["fallbacks"] for seat in results["seats"]), "a baseline fell back")
        verify(read_replay(plan.out))


def its_pages_are_installed(trial: Trial) -> None:
    if folder := game_folder(trial.game.name):
        found = any((folder / name).is_file() for name in ("picture.js", "form.js"))
        require(found, f"{folder} has neither picture.js nor form.js; does the package's build include them?")


def its_spaces_hold_its_views_and_only_legal_actions(trial: Trial) -> None:
    if not entry_points(group="cogpit.spaces", name=trial.game.name):
        return
    from cogpit.training.arrays import ArrayEnvironment

    env = ArrayEnvironment(trial.game.name, {}, trial.settings, "own", text_infos=True)
    for number, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(number)
    for step in range(SAMPLED_STEPS):
        if env.agents:
            observations, *_ = env.step({agent: env.action_space(agent).sample() for agent in env.agents})
        else:
            observations, _ = env.reset(seed=step)
        for agent, observation in observations.items():
            require(env.observation_space(agent).contains(observation), f"{observation} is outside its space")
