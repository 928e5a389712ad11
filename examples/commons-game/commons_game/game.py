"""Commons: in each round, three neighbours first talk, and then each gives coins to a common pot."""

from collections.abc import Mapping

from pydantic import Field

from cogpit_referee.game import Action, AskKind, Event, Fields, Game, Settings
from cogpit_referee.replies import quoted
from cogpit_referee.reply_fields import ReplyFields, read_fields, speech, whole_number
from commons_game import commons_pb2 as wire

PURSE, GROWTH, LONGEST_SPEECH = 10, 2, 120

# Each round asks every seat for these two decisions, one after the other.
SPEAK = AskKind(name="speak", action=wire.Speech)
GIVE = AskKind(name="give", action=wire.Gift)


class CommonsSettings(Settings):
    rounds: int = Field(6, ge=1, le=20, description="how many rounds a match has")


class Commons(Game[CommonsSettings]):
    name = "commons"
    about = "Three neighbours promise gifts to a common pot, and then give what they like."
    rules_version = 1
    settings_type = CommonsSettings
    role_names = ("Neighbour",) * 3
    kinds = (SPEAK, GIVE)
    turn_name = "round"
    score_decimals = 1
    partners = ("fair", "cheat")

    def __init__(self, seed: int, settings: CommonsSettings) -> None:
        super().__init__(seed, settings)
        # By slot, what it has said and given in each round.
        self.words: list[list[str]] = [[] for _ in self.slots]
        self.gifts: list[list[int]] = [[] for _ in self.slots]
        self.coins = [0.0 for _ in self.slots]

    @property
    def turns(self) -> int:
        return self.settings.rounds

    def public_settings(self, slot: int) -> wire.Settings:
        return wire.Settings(rounds=self.settings.rounds)

    def view(self, slot: int) -> wire.View:
        has_spoken = len(self.words[slot]) > self.turn
        view = wire.View(round=self.turn, is_time_to_give=has_spoken, coins=self.coins[slot])
        for other in self.slots:
            if other != slot:
                view.neighbours.add(
                    alias=self.aliases[other],
                    said=self.words[other][-1] if has_spoken else "",
                    earlier_words=self.words[other][: self.turn],
                    earlier_gifts=self.gifts[other],
                )
        return view

    @staticmethod
    def rules_text(settings: wire.Settings, role: str) -> str:
        return (
            f"You and two neighbours play {settings.rounds} rounds. In each round you get {PURSE} coins. "
            "First everyone speaks. What you say binds nobody. Then everyone gives coins to a pot. "
            f"The pot is multiplied by {GROWTH} and shared equally, and you keep the coins that you did not give. "
            "Your score is all the coins that you end with. Reply with one JSON object."
        )

    @staticmethod
    def prompt_text(view: wire.View) -> str:
        lines = [f"Round {view.round}. You have earned {view.coins:.1f} coins."]
        for neighbour in view.neighbours:
            lines.append(f"{neighbour.alias} gave {list(neighbour.earlier_gifts)} in the earlier rounds.")
            if view.is_time_to_give:
                # `quoted` keeps another seat's words from passing for the rules.
                lines.append(f"{neighbour.alias} now says: {quoted(neighbour.said)}")
        if view.is_time_to_give:
            return "\n".join([*lines, f'Reply with "give", a whole number from 0 to {PURSE}.'])
        return "\n".join([*lines, f'Reply with "say", a text of up to {LONGEST_SPEECH} characters.'])

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        return {"say": speech(LONGEST_SPEECH)} if kind is SPEAK else {"give": whole_number(0, PURSE)}

    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        return read_fields(self.reply_fields(kind, slot), fields)

    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        if kind is SPEAK:
            for slot, action in actions.items():
                self.words[slot].append(action["say"])
            # The replay shows an event of the type "say" as speech.
            return [
                {"type": "say", "slot": slot, "text": a["say"]} for slot, a in actions.items() if a["say"]
            ]
        gifts = [actions[slot]["give"] for slot in self.slots]
        share = GROWTH * sum(gifts) / len(gifts)
        for slot, gift in enumerate(gifts):
            self.gifts[slot].append(gift)
            self.coins[slot] += PURSE - gift + share
        return [{"type": "pot", "gifts": gifts, "share": share}]

    def scores(self) -> list[float]:
        return list(self.coins)

    def state(self) -> object:
        return [self.words, self.gifts, self.coins]
