"""Recursion in three forms: a tree, a nest, and a chain that returns tuples."""


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def ackermann(m, n):
    if m == 0:
        return n + 1
    if n == 0:
        return ackermann(m - 1, 1)
    return ackermann(m - 1, ackermann(m, n - 1))


def bezout(a, b):
    if b == 0:
        return a, 1, 0
    divisor, x, y = bezout(b, a % b)
    return divisor, y, x - a // b * y


print(fibonacci(24), ackermann(3, 4))
divisor, x, y = bezout(1071, 462)
print(f"1071 * {x} + 462 * {y} = {divisor}")
