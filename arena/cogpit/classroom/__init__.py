"""Runs matches and classes in which people play. The names exported here are for writing a game's lesson."""

from cogpit.reports.lessons import Decided, Habit, Lesson, Line, Reference, Run, Variant, whole_team

__all__ = ["Decided", "Habit", "Lesson", "Line", "Reference", "Run", "Variant", "whole_team"]
