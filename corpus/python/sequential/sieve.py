"""The sieve of Eratosthenes: strided writes to a boolean array that steers the loop."""

import numpy as np

LIMIT = 2_000_000

prime = np.ones(LIMIT, np.bool_)
prime[:2] = False
for n in range(2, LIMIT):
    if n * n >= LIMIT:
        break
    if not prime[n]:
        continue
    prime[n * n :: n] = False
print(prime[:12])
print(prime.sum(), "primes and", (prime[:-2] & prime[2:]).sum(), "twin pairs below", LIMIT)
