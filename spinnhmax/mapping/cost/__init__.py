"""What a plan costs: counts of work, their prices, and when each core finishes a tick."""
