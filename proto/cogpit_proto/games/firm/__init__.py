"""What Firm's rules, baselines and reports share."""
