import numpy as np
import pytest

PIECES = [b"", b"\n", b" ", b",", b";", b'"', b"#", b"-", b"=", b"\0", b"\xff", b"nan", b"1e999", b"9" * 30]


@pytest.fixture
def mutations():
    """A function that yields copies of some bytes, each with a stretch replaced or the end cut off."""
    rng = np.random.default_rng(0)

    def mutate(original, count):
        for _ in range(count):
            start = rng.integers(len(original))
            stop = start + rng.choice([0, 1, 1, 3, 10, len(original)])
            yield original[:start] + PIECES[rng.integers(len(PIECES))] + original[stop:]

    return mutate
