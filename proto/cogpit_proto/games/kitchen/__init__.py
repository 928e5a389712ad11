"""The kitchen's names, cook times and geometry."""
