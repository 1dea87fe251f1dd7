"""Long regions are cut into short functions that compute the same."""

import numpy as np
import pytest

from clef.corpora.loading import import_function
from clef.hypergraph.schedule.splitting import LONGEST_REGION
from tests.hypergraph.agreement import assert_agrees, compiled

STEPS = "".join(
    f"v{k % 5} = (v{k % 5} * {k + 3} + v{(k * 3 + 1) % 5}) & 0xFFFF; " for k in range(700)
)
START = "def kernel(a, n):\n    v0, v1, v2, v3, v4 = "
BODIES = {
    "straight": f"n, n + 1, 2, a[0], a[1]\n    kept = a * 2\n    kept[0] = n\n    {STEPS}\n",
    "in a loop": f"n, n + 1, 2, a[0], a[1]\n    kept = a\n    for _ in a[:n]:\n        {STEPS}\n",
    "in lanes": f"a, a + 1, a + 2, a + 3, a + 4\n    kept = a\n    {STEPS}v1 = v2 = v3 = v4 = 0\n",
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("body", BODIES)
def test_long_regions(body, tmp_path):
    path = tmp_path / "long.py"
    path.write_text(f"{START}{BODIES[body]}    return v0, v1 + v2 + v3 + v4, kept\n")
    kernel = import_function(path, "kernel")
    functions = compiled(kernel, np.arange(11), 3).scheduled.functions
    sizes = [sum(op.name != "constant" for op in each.body.walk()) for each in functions]
    assert max(sizes) <= LONGEST_REGION < sum(sizes)
    assert_agrees(kernel, lambda: (np.arange(11), 3))
