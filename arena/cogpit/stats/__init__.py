"""From results to standings: statistics, who may be ranked, and each player's health."""
