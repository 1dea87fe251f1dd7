"""The large blocks that kernels keep for their next allocation."""

import numpy as np

import clef


def test_a_freed_result_is_reused_and_a_live_one_is_not():
    @clef.jit
    def filled(count, value=1.0):
        return np.full(count, value)

    count = 300_001
    alive = [filled(count, float(k)) for k in range(7)]
    assert [each[-1] for each in alive] == [*range(7)]
    address = alive.pop().ctypes.data
    # Had the block gone back to C, this would be likely to get it.
    numpys = np.empty(count)
    larger, smaller = filled(count + 200_000), filled(count // 2)
    assert address not in [each.ctypes.data for each in (numpys, larger, smaller)]
    again = filled(count)
    assert (again.ctypes.data, again[0]) == (address, 1.0)
    assert [each[0] for each in alive] == [*range(6)]
