"""The forms that a seat takes, behind one interface."""
