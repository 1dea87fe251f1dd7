"""Starting values that set a record for the length of their Collatz sequence."""


def steps_to_one(n):
    steps = 0
    while n != 1:
        n = 3 * n + 1 if n & 1 else n >> 1
        steps += 1
    return steps


record = 0
for start in range(1, 20_000):
    steps = steps_to_one(start)
    if steps > record:
        record = steps
        print(start, steps)
