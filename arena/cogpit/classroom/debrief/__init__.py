"""The debrief: slides for the room, and a few words for each person."""

from cogpit.classroom.debrief.deck import DEBRIEF_PAGE, Debrief
from cogpit.classroom.debrief.outcome import StoredRound, StoredTeam

__all__ = ["DEBRIEF_PAGE", "Debrief", "StoredRound", "StoredTeam"]
