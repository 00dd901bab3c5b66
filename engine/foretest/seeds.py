"""Seeds that depend on what is computed, never on the order or the process it is computed in."""

import hashlib


def derive_seed(seed: int, *labels: object) -> int:
    """A 32-bit seed of its own for each combination of the run's seed and some labels."""
    text = "\0".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest())
