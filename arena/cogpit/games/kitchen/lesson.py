"""The kitchen for people."""

from cogpit.classroom import Lesson, Reference, whole_team
from cogpit_proto.games.kitchen.constants import COOKERS, FRYER, POT
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.games.kitchen.game import LIVE_TICK_SECONDS, CollabCooking
from cogpit_referee.games.kitchen.rules import TICKET_LIFE


class KitchenLesson(Lesson[CollabCooking]):
    measure = "dishes"
    chart_title = "Dishes served so far"
    figures_title = "What went wrong"
    figures_note = "A collision is a move that another cog blocked."
    unlisted = ("scratch",)

    def guide(self, settings: wire.Settings, role: str) -> list[str]:
        def timing(cooker: str) -> str:
            return f"It is ready after {COOKERS[cooker].ready} ticks, and burns after {COOKERS[cooker].last}."

        return [
            f"Your team serves the dishes that the tickets ask for. A ticket lasts {TICKET_LIFE} ticks, "
            f"and {1 / LIVE_TICK_SECONDS:g} ticks pass in a second.",
            "Salad: chop a veg, put it back on the chop station, and bring a clean plate to it.",
            f"Soup: put a chopped veg and a chopped meat in the pot. {timing(POT)}",
            f"Fries: put a chopped veg in the fryer. {timing(FRYER)}",
            "Bring a clean plate to what is ready, and carry the dish to the pass.",
            "Walk with the arrows. Walk into a station or a counter to use it. You hold one thing at a time. "
            "Chopping takes three steps into the chop station, and the last one picks the food up.",
        ]

    def figures(self, game: CollabCooking) -> dict[str, float | None]:
        kitchen = game.kitchen
        return {
            "tickets": kitchen.arrived,
            "expired": kitchen.expired,
            "burns": kitchen.burns,
            "collisions": sum(kitchen.blocked),
        }

    def columns_before(self, game: CollabCooking, slot: int) -> dict[str, object]:
        view = game.view(slot)
        where = {"row": view.row, "column": view.column, "item": view.item}
        return where | {"dishes": view.dishes, "tickets": len(game.kitchen.tickets)}

    def references(self, game: CollabCooking) -> list[Reference]:
        return [whole_team(game, "brigade", "is a program that shares out the jobs, and moves on every tick")]
