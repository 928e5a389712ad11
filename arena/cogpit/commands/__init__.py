"""What each command does. They are imported on use, so that `--help` is quick."""
