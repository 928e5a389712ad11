"""`cogpit study`: an experiment on teams, from one file to its page."""
