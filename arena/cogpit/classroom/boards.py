"""Builds the state that is sent to the projector's, the teacher's and each student's page.

Each state is built field by field, so that it holds only what its reader may know.
"""

from collections.abc import Container
from typing import Any

from cogpit.classroom.record import SeatAddress
from cogpit.classroom.room import Room
from cogpit.classroom.rounds import changes_after, new_game, preset_in_force
from cogpit.limits import MAX_CLASS_ROUNDS
from cogpit.reports.lessons import lesson_of, seats_in_order
from cogpit.web.person import State, as_json, opening_state, pace_note
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game

# With more teams than this, their pictures would be too small to see.
MOST_PICTURES = 20


def for_projector(room: Room) -> State:
    """Returns the state for the projector's page: names and each team's progress.

    Of each match it has only what the game's lesson shows the room. The page fetches the debrief separately.
    """
    state, lesson = _for_the_room(room), lesson_of(room.game.name)
    for team in state["teams"] if len(state["teams"]) <= MOST_PICTURES else ():
        playing = room.teams.get(team["number"])
        team["picture"] = lesson.on_the_projector(playing.events) if playing and playing.events else None
    return state


def _for_the_room(room: Room) -> State:
    record, question = room.record, room.debrief and room.debrief.open_question
    shown = record.team_numbers if record.phase == "lobby" else record.round.started
    return _common_state(room) | {
        "version": room.poll.version,
        "turn_name": room.game.turn_name,
        "waiting": [{"name": record.students[student].name} for student in room.seating.waiting()],
        "teams": [_team_state(room, team) for team in shown],
        "step": record.step,
        "shown_team": record.shown_team,
        "briefing": _briefing(room) if record.phase == "lobby" else None,
        "guesses": question and {"in": len(question.record.guesses), "of": len(question.guessers)},
    }


def _briefing(room: Room) -> State:
    """Returns the rules to show the whole class, and which of them are new since the previous round.

    It uses the settings that the game's last role may see, because the first role may be told more.
    """

    def rules_of(game: Game[Any]) -> list[str]:
        settings = game.public_settings(seats_in_order(game)[-1])
        return [*(lesson_of(game.name).briefing(settings) or [game.about]), *pace_note(game)]

    rules, earlier = rules_of(room.game), _game_before(room)
    return {
        "rules": rules,
        "news": [rule for rule in rules if rule not in rules_of(earlier)] if earlier else [],
        "settings": as_json(room.game.public_settings(room.order[-1])),
    }


def _game_before(room: Room) -> Game[Any] | None:
    rounds = room.record.rounds
    return new_game(room.game.name, rounds[-2]) if len(rounds) > 1 else None


def for_teacher(room: Room, online: Container[int]) -> State:
    """Returns the state for the teacher's page: the projector's state, and what the teacher's controls need.

    This page may be projected too, so it has no match's hidden state.
    """
    record, state, lesson = room.record, _for_the_room(room), lesson_of(room.game.name)
    for person, student in zip(state["waiting"], room.seating.waiting(), strict=True):
        person |= {"student": student, "offline": student not in online}
    for team in state["teams"]:
        for seat in team["seats"]:
            holder = room.seating.place(seat["where"]).student
            seat |= {"student": holder, "offline": holder is not None and holder not in online}
    if record.phase == "lobby":
        presets = lesson.presets if len(record.rounds) == 1 else ()
        state |= {
            "presets": [preset.name for preset in presets],
            "preset": preset_in_force(room.game, record.round),
        }
    if room.is_closed and len(record.rounds) < MAX_CLASS_ROUNDS:
        state["changes"] = [change.name for change in changes_after(room.game, record.round)]
    return state | {
        "baselines": room.baselines,
        "stand_in": lesson.stand_in or baselines_of(room.game.name).default,
        "clock": record.clock,
        "is_live": room.game.turn_seconds(True) > 0,
        "warnings": room.warnings,
        "spent": record.spent,
    }


def charts_so_far(room: Room) -> State:
    """Returns the lines of each team's chart of its match so far, by team number. They are for the teacher only."""
    lesson = lesson_of(room.game.name)
    return {
        str(number): [line._asdict() for line in lesson.chart(team.run)]
        for number, team in room.teams.items()
    }


def for_student(room: Room, student: int) -> State:
    record, where = room.record, room.seating.where_is(student)
    own = record.students[student]
    state = _common_state(room) | {
        "version": room.polls[student].version,
        "name": own.name,
        "renamed_from": own.given_name if own.given_name != own.name else None,
        "question": _question_for(room, student),
    }
    if where is None:
        return state | {"has_room": _has_room(room, student)}
    number, slot = where
    team = room.teams.get(number)
    state |= team.state_of(slot) if team else opening_state(room.game, slot)
    if record.phase == "lobby":
        state["news"] = _briefing(room)["news"]
    return state | {
        "team": _team_state(room, number),
        "stood_in": room.seating.place(where).stood_in,
        "hidden": record.round.hidden,
    }


def _question_for(room: Room, student: int) -> State | None:
    question = room.debrief and room.debrief.open_question
    if not question:
        return None
    return {
        "text": question.riddle.name,
        "round": question.outcome.stored.number,
        "turns": question.outcome.turns,
        "turn_name": room.game.turn_name,
        "is_asked": student in question.guessers,
        "guess": question.record.guesses.get(student),
    }


def _has_room(room: Room, student: int) -> bool:
    """Returns whether the class is in its lobby, and this waiting student is early enough in line for a free seat."""
    return (
        room.record.phase == "lobby" and student in room.seating.waiting()[: len(room.seating.free_seats())]
    )


def _common_state(room: Room) -> State:
    record = room.record
    return {
        "game": room.game.name,
        "round": len(record.rounds),
        "phase": record.phase,
        "paused": record.paused,
        "together": record.together,
        "closed": room.is_closed,
        # When this changes, a page fetches the debrief.
        "debrief": room.debrief and room.debrief.version,
    }


def _team_state(room: Room, number: int) -> State:
    team, game = room.teams.get(number), room.game
    seats = [_seat_state(room, (number, slot)) for slot in room.order]
    facts = {"number": number, "name": room.record.name_of(number), "seats": seats}
    if team is None:
        return facts
    return facts | {
        "over": team.is_over,
        "turn": team.turns + game.first_turn,
        "done": team.turns,
        "turns": game.turns if game.tells_turns else None,
        "seconds_open": team.seconds_open,
        "seconds_left": team.seconds_left,
        "countdown": team.countdown.seconds_left,
    }


def _seat_state(room: Room, where: SeatAddress) -> State:
    place, team, slot = room.seating.place(where), room.teams.get(where[0]), where[1]
    student = room.record.students.get(place.student or 0)
    return {
        "where": where,
        "role": _role_label(room.game, slot),
        "alias": room.game.aliases[slot],
        "kind": "student" if student else "program" if place.has_program else "free",
        "name": student.name if student else place.baseline or ("a prompt" if place.has_program else ""),
        "stood_in": place.stood_in,
        "awaited": bool(team and slot in team.awaited()),
        "fallbacks": team.fallbacks[slot] if team else 0,
    }


def _role_label(game: Game[Any], slot: int) -> str:
    """Returns the seat's role, followed by a number if several seats have that role."""
    role = game.roles[slot]
    return f"{role} {game.roles[: slot + 1].count(role)}" if game.roles.count(role) > 1 else role
