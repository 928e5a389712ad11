"""People in seats: one at a table, or a whole class with its debrief. The names here are for a game's own lesson."""

from cogpit.reports.lessons import Decided, Habit, Lesson, Line, Reference, Run, Variant, whole_team

__all__ = ["Decided", "Habit", "Lesson", "Line", "Reference", "Run", "Variant", "whole_team"]
