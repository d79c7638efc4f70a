"""The owner's lists of songs: reading them, storing them, and the steps that each line takes."""
