"""Collaborative Cooking's lesson: its rules for people, and the figures of its debrief."""

from collections.abc import Mapping
from typing import Any

from cogpit.classroom import Lesson, Reference, Variant, whole_team
from cogpit.formatting import Precision, Report, counted
from cogpit_proto.games.kitchen import speech
from cogpit_proto.games.kitchen.constants import COOKERS, FRYER, POT, SIGHT
from cogpit_proto.games.speech import Claim
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.game import Action
from cogpit_referee.games.kitchen.game import CollabCooking
from cogpit_referee.games.kitchen.rules import TICKET_LIFE


class KitchenLesson(Lesson[CollabCooking]):
    measure = "dish count"
    chart_title = "Dishes served so far"
    figures_title = "What went wrong"
    figures_note = (
        "A ticket expires if its dish is not served in time. A burn is food that was cooked for too long. "
        "A collision is a move that another cog blocked."
    )
    unlisted = ("scratch",)
    technical = ("floor", "clock", "tick_timeout")
    presets = (
        Variant("A slow pace, for a first game", {"tick_seconds": 0.6, "ticks": 600}),
        Variant("A steady pace", {"tick_seconds": 0.4, "ticks": None}),
        Variant("Full pace", {"tick_seconds": None, "ticks": None}),
    )
    scenario = ("ticks",)
    luck = "tickets"

    def changes(self, game: CollabCooking) -> list[Variant]:
        seconds = game.settings.tick_seconds
        return [
            Variant("A slower pace", {"tick_seconds": round(min(5, 1.5 * seconds), 2)}),
            Variant("A quicker pace", {"tick_seconds": round(max(0.05, seconds / 1.5), 2)}),
        ]

    def anew(self, game: CollabCooking, seed: int) -> dict[str, object]:
        """Returns the settings that keep this game's floor plan for the next round, even if the seed chose it."""
        return {"kitchen": game.settings.kitchen, "floor": game.settings.floor}

    def constants(self, settings: wire.Settings, role: str) -> dict[str, float]:
        ready = {f"{name}_ready": cooker.ready for name, cooker in COOKERS.items()}
        return {**ready, **{f"{name}_last": cooker.last for name, cooker in COOKERS.items()}}

    def briefing(self, settings: wire.Settings) -> list[str]:
        return self.guide(settings, "")

    def guide(self, settings: wire.Settings, role: str) -> list[str]:
        def timing(cooker: str) -> str:
            return f"It is ready after {COOKERS[cooker].ready} ticks, and burns after {COOKERS[cooker].last}."

        return [
            "You are a cog, one of a team of cooks. Your team serves the dishes that the tickets ask for. "
            f"A ticket lasts {TICKET_LIFE} ticks (steps of the game's clock).",
            f"You see only {SIGHT} tiles around you, so you can read the tickets only near the ticket board. "
            "That is the puzzle: someone has to go and look, and tell the others.",
            "Salad: chop a veg, put it back on the chop station, and bring a clean plate to it.",
            f"Soup: put a chopped veg and a chopped meat in the pot. {timing(POT)}",
            f"Fries: put a chopped veg in the fryer. {timing(FRYER)}",
            "Bring a clean plate to food that is ready, and carry the dish to the pass (the serving hatch).",
            "Walk with the arrows. Walk into a station or a counter to use it. You hold one thing at a time. "
            "To chop, walk into the chop station three times. The third time also picks the food up.",
        ]

    def on_the_projector(self, events: Mapping[str, Any]) -> object:
        """Returns the kitchen without its tickets, which the cogs must go to the board to read."""
        plan = {key: events["kitchen"][key] for key in ("floor", "legend", "cookers")}
        return plan | {key: events["tick"][key] for key in ("cogs", "counters", "stations")}

    def figures(self, game: CollabCooking) -> dict[str, float | None]:
        kitchen = game.kitchen
        return {
            "tickets": kitchen.arrived,
            "expired": kitchen.expired,
            "burns": kitchen.burns,
            "collisions": sum(kitchen.blocked),
        }

    def figure_precision(self, name: str) -> Precision:
        return Precision(1, is_a_count=True)

    def settings_as_rated(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        only_live = ("tick_seconds", "requests_per_minute")
        return {key: value for key, value in settings.items() if key not in only_live} | {"clock": "lockstep"}

    def columns_before(self, game: CollabCooking, slot: int) -> dict[str, object]:
        kitchen = game.kitchen
        row, column = divmod(kitchen.tiles[slot], kitchen.layout.width)
        dishes, tickets = sum(kitchen.deliveries), len(kitchen.tickets)
        return {
            "row": row,
            "column": column,
            "item": kitchen.hands[slot],
            "dishes": dishes,
            "tickets": tickets,
        }

    def claims(self, game: CollabCooking, slot: int, action: Action) -> list[Claim]:
        return speech.claims_in(action["say"], game.aliases[slot], action["station"])

    def requests(self, game: CollabCooking, slot: int, action: Action) -> dict[int, str]:
        allies = tuple(alias for alias in game.aliases if alias != game.aliases[slot])
        return {
            game.aliases.index(alias): job for alias, job in speech.requests_in(action["say"], allies).items()
        }

    def job_in(self, action: Action) -> str:
        return str(action.get("station", ""))

    def references(self, game: CollabCooking) -> list[Reference]:
        return [whole_team(game, "brigade", "is a program that shares out the jobs, and moves on every tick")]

    def on_the_score(self, game: CollabCooking, slot: int) -> Report:
        kitchen = game.kitchen
        dishes = counted(sum(kitchen.deliveries), "dish", "dishes")
        return [
            f"Your cog carried {kitchen.deliveries[slot]} of your team's {dishes} to the pass, "
            f"and walked into another cog {counted(kitchen.blocked[slot], 'time')}."
        ]
