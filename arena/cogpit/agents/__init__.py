"""`cogpit mcp`: an agent plays a seat among baselines, through the Model Context Protocol."""
