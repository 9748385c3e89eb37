"""Random numbers from a counter, which threads can draw in any order."""

import numpy as np

from eigencut._runtime.jit import subroutine


@subroutine
def scrambled(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser (Steele, Lea and Flood): a bijection in which each bit depends on all."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
