"""One match as the referee plays it: the loop over its turns, and the decision of one seat."""
