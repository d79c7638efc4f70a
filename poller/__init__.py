"""Brings work in: claims jobs, sweeps the board and exports metrics."""
