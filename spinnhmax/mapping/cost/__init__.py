"""What a plan costs each core, in memory and in time."""
