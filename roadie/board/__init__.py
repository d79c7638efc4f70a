"""The board: the one truth about order, ownership, progress and cancellation."""
