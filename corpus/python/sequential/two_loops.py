"""Two long loops that share nothing, so that they can run at once although each is sequential."""

x = 5
order = 1
while x != 1:
    x = x * 5 % 1_000_003
    order += 1

y = 0.0
terms = 0
while y < 14.5:
    terms += 1
    y += 1.0 / terms

print("the order of 5 modulo 1000003 is", order)
print("the harmonic series reaches", y, "after", terms, "terms")
