"""One seat among baselines, as a Gymnasium environment in which a language model reads and writes text."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from gymnasium import spaces

from cogpit.training.episode import Episode, Episodes
from cogpit_player.players import model_text
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask
from cogpit_referee.deciding import attempts_at, hint_after, read_reply
from cogpit_referee.failures import Failure
from cogpit_referee.game import Action
from cogpit_referee.match import start_message

Info = dict[str, Any]


class AnyText(spaces.Text):
    """It holds every string, since a model may write anything. Its samples are short and plain."""

    def __init__(self) -> None:
        super().__init__(max_length=64, min_length=0)

    def contains(self, x: object) -> bool:
        return isinstance(x, str)


class TextEnvironment(gymnasium.Env[str, str]):
    """A step is one attempt at a decision. Asks that have no prompt, such as moves, go to the default baseline."""

    def __init__(
        self,
        game: str,
        slot: int,
        baselines: Mapping[int, str],
        settings: Mapping[str, object],
        standing_orders: str,
        fallback_penalty: float,
    ) -> None:
        slots = range(len(Episodes(game, {}, settings).game.role_names))
        if slot not in slots or not set(baselines) <= set(slots) - {slot}:
            raise ValueError(f"slot must be from 0 to {slots[-1]}, and baselines may fill only the others")
        if not 0 <= fallback_penalty < float("inf"):
            raise ValueError("fallback_penalty is taken from the reward, so it must be 0 or more")
        self._episodes = Episodes(game, dict.fromkeys(slots, "") | dict(baselines), settings)
        if len(standing_orders) > (cap := self._episodes.game.standing_orders_cap):
            raise ValueError(f"standing_orders can have {cap} characters in {game}")
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._slot = slot
        self._orders = standing_orders.strip()
        self._penalty = fallback_penalty
        self._episode: Episode | None = None
        # Of the decision that is open.
        self._failures: list[Failure] = []
        self._rewarded = 0.0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        super().reset(seed=seed)
        self._episode = episode = self._episodes.start(seed)
        self._failures, self._rewarded = [], 0.0
        self._play_until_asked(episode)
        return self._look(episode, None)

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        episode = self._episode
        if episode is None or episode.is_over:
            raise RuntimeError("there is no episode under way; call reset")
        if not isinstance(action, str):
            raise ValueError(f"the action must be the reply's text, not {type(action).__name__}")
        fallback = self._attempt(episode, action)
        score = episode.game.scores()[self._slot]
        # A retry earns nothing, not even the score that a game opens with.
        gain = 0.0 if self._failures else score - self._rewarded
        self._rewarded += gain
        observation, info = self._look(episode, fallback)
        return observation, gain - self._penalty * bool(fallback), episode.is_over, False, info

    def _attempt(self, episode: Episode, reply: str) -> str | None:
        """Plays on to the seat's next attempt. Gives the cause if the decision fell back."""
        game, kind, fallback = episode.game, episode.kind, None
        outcome = read_reply(game, kind, self._slot, model_text(reply))
        if isinstance(outcome, Failure):
            self._failures.append(outcome)
            if len(self._failures) < attempts_at(kind):
                return None
            fallback = str(outcome.cause)
            outcome = game.fallback(kind, self._slot, outcome.cause)
        self._failures = []
        self._resolve(episode, {self._slot: outcome})
        self._play_until_asked(episode)
        return fallback

    def _play_until_asked(self, episode: Episode) -> None:
        while not (
            episode.is_over or (episode.kind.prompted and self._slot in episode.game.due(episode.kind))
        ):
            self._resolve(episode, {})

    def _resolve(self, episode: Episode, own: Mapping[int, Action]) -> None:
        """Baselines are not asked for advice."""
        due = [slot for slot in episode.game.due(episode.kind) if slot in own or not episode.kind.advisory]
        episode.step(
            {
                slot: own[slot] if slot in own else self._episodes.baseline_action(episode, slot)
                for slot in due
            }
        )

    def _look(self, episode: Episode, fallback: str | None) -> tuple[str, Info]:
        game, slot = episode.game, self._slot
        hint = hint_after(self._failures[-1]) if self._failures else ""
        ask = Ask() if episode.is_over else Ask(prompt=game.prompt_text(game.view(slot)), hint=hint)
        request = conversation(start_message(game, slot), self._orders, ask)
        blocks = [block["text"] for block in request["system"]]
        system = "\n\n".join(blocks if self._orders else blocks[:1])
        prompt = request["messages"][0]["content"]
        info = {"system": system, "prompt": prompt, "role": game.roles[slot], "turn": game.turn}
        return f"{system}\n\n{prompt}", info | {
            "hint": hint,
            "fallback": fallback or "",
            "score": game.scores()[slot],
        }
