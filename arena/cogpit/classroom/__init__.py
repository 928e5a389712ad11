"""People in seats: their pages, a class of them, and its debrief."""
