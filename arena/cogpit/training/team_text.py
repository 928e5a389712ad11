"""Several seats at once, as a PettingZoo environment in which language models read and write text."""

from collections.abc import Mapping

from cogpit.training.dialogue import Dialogue, TextTerms
from cogpit.training.parallel import ByAgent, Stepped, TeamEnvironment
from cogpit.training.rewards import Earnings
from cogpit.training.text import AnyText


class TeamTextEnvironment(TeamEnvironment):
    """A step is one attempt by each agent that is asked. While some try again, the others wait."""

    def __init__(
        self,
        name: str,
        baselines: Mapping[int, str],
        settings: Mapping[str, object],
        reward: str,
        terms: TextTerms,
    ) -> None:
        super().__init__(name, baselines, settings, reward)
        terms.check(self._episodes)
        self._terms = terms
        self.observation_spaces = {agent: AnyText() for agent in self._slots}
        self.action_spaces = {agent: AnyText() for agent in self._slots}

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        episodes = self._episodes
        self._dialogue = Dialogue(episodes, episodes.start(seed), list(self._slots.values()), self._terms)
        self._earnings = Earnings(self._reward)
        self.agents = list(self._slots)
        return self._look({})

    def step(self, actions: ByAgent) -> Stepped:
        self._require_episode()
        dialogue = self._dialogue
        asked = {agent: slot for agent, slot in self._slots.items() if slot in dialogue.asked}
        if silent := [agent for agent in asked if agent not in actions]:
            raise ValueError(f"{silent[0]} is asked, and needs a reply")
        fallbacks = dialogue.hear({slot: actions[agent] for agent, slot in asked.items()})
        dialogue.play_until_asked()
        rewards = {}
        for agent, slot in self._slots.items():
            gain = 0.0 if dialogue.is_retrying else self._earnings.pay(dialogue.episode, slot)
            rewards[agent] = gain - self._terms.fallback_penalty * (slot in fallbacks)
        observations, infos = self._look(fallbacks)
        return self._stepped(observations, rewards, infos, is_over=dialogue.episode.is_over)

    def _look(self, fallbacks: Mapping[int, str]) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for agent, slot in self._slots.items():
            observations[agent], info = self._dialogue.look(slot, fallbacks.get(slot, ""))
            infos[agent] = info | {"asked": slot in self._dialogue.asked}
        return observations, infos
