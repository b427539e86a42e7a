"""Whether a network fits a board, boots and keeps time; what would help, and the power."""
