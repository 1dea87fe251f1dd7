"""Conjugate gradients on a shifted Hilbert matrix: products and dot products until convergence."""

import numpy as np

SIZE = 500


def solve(matrix, right, tolerance=1e-9):
    x = np.zeros(len(right))
    residual = right.copy()
    direction = right.copy()
    error = residual @ residual
    while error > tolerance**2:
        image = matrix @ direction
        step = error / (direction @ image)
        x += step * direction
        residual -= step * image
        previous, error = error, residual @ residual
        direction = residual + (error / previous) * direction
    return x


index = np.arange(SIZE)
matrix = np.eye(SIZE) + 1.0 / (index[:, None] + index + 1)
solution = solve(matrix, np.ones(SIZE))
print(f"first {solution[0]:.5f}, last {solution[-1]:.5f}, sum {solution.sum():.4f}")
