import random


def backoff(failures: int, *, first: float, longest: float) -> float:
    """A wait that doubles with each failure, jittered so that machines don't retry in step."""
    return min(first * 2.0 ** min(failures - 1, 32), longest) * random.uniform(0.75, 1.25)
