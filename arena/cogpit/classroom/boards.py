"""What each kind of page is told of a class. Each is built field by field, from what its reader may know."""

from collections.abc import Container
from typing import Any

from cogpit.classroom.record import Where
from cogpit.classroom.room import Room
from cogpit.classroom.rounds import changes_after, new_game, preset_in_force
from cogpit.limits import MAX_CLASS_ROUNDS
from cogpit.reports.lessons import lesson_of, seats_in_order
from cogpit.web.person import State, as_json, introduction, on_the_pace
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game


def for_projector(room: Room) -> State:
    """Names and progress. It has nothing of any match's state, and the debrief is fetched apart."""
    record, question = room.record, room.debrief and room.debrief.open_question
    shown = record.team_numbers if record.phase == "lobby" else record.round.started
    return _common(room) | {
        "version": room.poll.version,
        "turn_name": room.game.turn_name,
        "waiting": [{"name": record.students[student].name} for student in room.seating.waiting()],
        "teams": [_team(room, team) for team in shown],
        "step": record.step,
        "shown_team": record.shown_team,
        "briefing": _briefing(room) if record.phase == "lobby" else None,
        "guesses": question and {"in": len(question.terms.guesses), "of": len(question.guessers)},
    }


def _briefing(room: Room) -> State:
    """From the settings that the last of the roles may know, since a game's first can know more."""

    def rules_of(game: Game[Any]) -> list[str]:
        settings = game.public_settings(seats_in_order(game)[-1])
        return [*(lesson_of(game.name).briefing(settings) or [game.about]), *on_the_pace(game)]

    rules, earlier = rules_of(room.game), _game_before(room)
    return {
        "rules": rules,
        "news": [each for each in rules if each not in rules_of(earlier)] if earlier else [],
        "settings": as_json(room.game.public_settings(room.order[-1])),
    }


def _game_before(room: Room) -> Game[Any] | None:
    rounds = room.record.rounds
    return new_game(room.game.name, rounds[-2]) if len(rounds) > 1 else None


def for_teacher(room: Room, online: Container[int]) -> State:
    """The projector's board, and what the teacher needs to act. It may be projected too, so it has no hidden state."""
    record, board, lesson = room.record, for_projector(room), lesson_of(room.game.name)
    for person, student in zip(board["waiting"], room.seating.waiting(), strict=True):
        person |= {"student": student, "offline": student not in online}
    for team in board["teams"]:
        for seat in team["seats"]:
            holder = room.seating.place(seat["where"]).student
            seat |= {"student": holder, "offline": holder is not None and holder not in online}
    if record.phase == "lobby":
        presets = lesson.presets if len(record.rounds) == 1 else ()
        board |= {
            "presets": [each.name for each in presets],
            "preset": preset_in_force(room.game, record.round),
        }
    if room.is_closed and len(record.rounds) < MAX_CLASS_ROUNDS:
        board["changes"] = [each.name for each in changes_after(room.game, record.round)]
    return board | {
        "baselines": room.baselines,
        "stand_in": lesson.stand_in or baselines_of(room.game.name).default,
        "clock": record.clock,
        "is_live": room.game.turn_seconds(True) > 0,
        "warnings": room.warnings,
        "spent": record.spent,
    }


def charts_so_far(room: Room) -> State:
    """By team, what the teacher alone may look at during play."""
    lesson = lesson_of(room.game.name)
    return {
        str(number): [line._asdict() for line in lesson.chart(team.run)]
        for number, team in room.teams.items()
    }


def for_student(room: Room, student: int) -> State:
    record, where = room.record, room.seating.where_is(student)
    own = record.students[student]
    state = _common(room) | {
        "version": room.polls[student].version,
        "name": own.name,
        "renamed_from": own.given_name if own.given_name != own.name else None,
        "question": _question_for(room, student),
    }
    if where is None:
        return state | {"has_room": _has_room(room, student)}
    number, slot = where
    team = room.teams.get(number)
    state |= team.state_of(slot) if team else introduction(room.game, slot)
    if record.phase == "lobby":
        state["news"] = _briefing(room)["news"]
    return state | {
        "team": _team(room, number),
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
        "guess": question.terms.guesses.get(student),
    }


def _has_room(room: Room, student: int) -> bool:
    """Whether a deal would give them a seat."""
    return (
        room.record.phase == "lobby" and student in room.seating.waiting()[: len(room.seating.free_seats())]
    )


def _common(room: Room) -> State:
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


def _team(room: Room, number: int) -> State:
    team, game = room.teams.get(number), room.game
    seats = [_seat(room, (number, slot)) for slot in room.order]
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
