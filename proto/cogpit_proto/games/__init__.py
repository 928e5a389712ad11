"""What a game's rules and its bots both need, and any seat may know."""
