"""How calls are queued, retried and paid for."""
