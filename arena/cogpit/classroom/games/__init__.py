"""What each of Cogpit's own games tells people before they play, and afterwards."""
