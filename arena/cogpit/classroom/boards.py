"""What each kind of page is told of a class. Each is built field by field, from what its reader may know."""

from collections.abc import Container
from typing import Any

from cogpit.classroom import closing
from cogpit.classroom.person import State, introduction
from cogpit.classroom.record import team_name
from cogpit.classroom.room import Room
from cogpit.classroom.seating import Where
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game


def for_projector(room: Room) -> State:
    """Names and progress. It has nothing of any match's state until the debrief."""
    record, game = room.record, room.game
    shown = range(len(record.teams)) if record.phase == "lobby" else record.started
    return _common(room) | {
        "version": room.poll.version,
        "turn_name": game.turn_name,
        "waiting": [{"name": record.students[student].name} for student in room.seating.waiting()],
        "teams": [_team(room, team) for team in shown],
        "debrief": room.debrief and room.debrief.shared,
    }


def for_teacher(room: Room, online: Container[int]) -> State:
    """The projector's board, and what the teacher needs to act. It may be projected too, so it has no hidden state."""
    record, board = room.record, for_projector(room)
    for person, student in zip(board["waiting"], room.seating.waiting(), strict=True):
        person |= {"student": student, "offline": student not in online}
    for team in board["teams"]:
        for seat in team["seats"]:
            holder = room.seating.place(seat["where"]).student
            seat |= {"student": holder, "offline": holder is not None and holder not in online}
    baselines = baselines_of(room.game.name)
    return board | {
        "baselines": room.baselines,
        "stand_in": baselines.default,
        "clock": record.clock,
        "is_live": room.game.turn_seconds(True) > 0,
        "warnings": room.warnings,
        "spent": record.spent,
        "debrief": room.debrief and room.debrief.for_teacher(closing.replay_pages(room.folder)),
    }


def for_student(room: Room, student: int) -> State:
    record, where = room.record, room.seating.where_is(student)
    own = record.students[student]
    state = _common(room) | {
        "version": room.polls[student].version,
        "name": own.name,
        "renamed_from": own.given_name if own.given_name != own.name else None,
    }
    if where is None:
        return state | {"has_room": _has_room(room, student), "debrief": room.debrief and room.debrief.shared}
    number, slot = where
    team = room.teams.get(number)
    return (
        state
        | (team.state_of(slot) if team else introduction(room.game, slot))
        | {
            "team": _team(room, number),
            "stood_in": room.seating.place(where).stood_in,
            "debrief": room.debrief and room.debrief.for_seat(team_name(number), slot),
        }
    )


def _has_room(room: Room, student: int) -> bool:
    """Whether a deal would give them a seat."""
    return (
        room.record.phase == "lobby" and student in room.seating.waiting()[: len(room.seating.free_seats())]
    )


def _common(room: Room) -> State:
    record = room.record
    return {"game": room.game.name, "phase": record.phase, "paused": record.paused, "closed": room.is_closed}


def _team(room: Room, number: int) -> State:
    team, game = room.teams.get(number), room.game
    facts = {"name": team_name(number), "seats": [_seat(room, (number, slot)) for slot in room.order]}
    if team is None:
        return facts
    return facts | {
        "over": team.is_over,
        "turn": team.turns + game.first_turn,
        "done": team.turns,
        "turns": game.turns if game.tells_turns else None,
        "seconds_open": team.seconds_open,
        "seconds_left": team.seconds_left,
    }


def _seat(room: Room, where: Where) -> State:
    place, team, slot = room.seating.place(where), room.teams.get(where[0]), where[1]
    student = room.record.students.get(place.student or 0)
    return {
        "where": where,
        "role": _role(room.game, slot),
        "alias": room.game.aliases[slot],
        "kind": "student" if student else "program" if place.has_program else "free",
        "name": student.name if student else place.baseline or ("a prompt" if place.has_program else ""),
        "stood_in": place.stood_in,
        "awaited": bool(team and slot in team.awaited()),
        "fallbacks": team.fallbacks[slot] if team else 0,
    }


def _role(game: Game[Any], slot: int) -> str:
    """With a number, where several seats have it."""
    role = game.roles[slot]
    return f"{role} {game.roles[: slot + 1].count(role)}" if game.roles.count(role) > 1 else role
