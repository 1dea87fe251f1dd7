"""Conway's Game of Life from the R-pentomino: a nine-point stencil on bytes."""

import numpy as np

SIDE = 96


def step(board):
    columns = board[:-2] + board[1:-1] + board[2:]
    block = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
    inner = board[1:-1, 1:-1]
    inner[:] = np.where(block == 4, inner, block == 3)


board = np.zeros((SIDE, SIDE), np.uint8)
middle = SIDE // 2
board[middle - 1, middle : middle + 2] = 1
board[middle, middle - 1 : middle + 1] = 1
board[middle + 1, middle] = 1
for generation in range(1, 201):
    step(board)
    if generation % 50 == 0:
        print(f"generation {generation}: {board.sum()} cells")
print(board[middle - 4 : middle + 4, middle - 8 : middle + 8])
