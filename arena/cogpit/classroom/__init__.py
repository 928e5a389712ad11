"""People in seats: one at a table, or a whole class with its debrief. The names here are for a game's own lesson."""

from cogpit.reports.lessons import Lesson, Line, Reference, Run, whole_team

__all__ = ["Lesson", "Line", "Reference", "Run", "whole_team"]
