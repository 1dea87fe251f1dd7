"""What the writers of programs share."""

from hypothesis import strategies as st


def indented(lines):
    return [f"    {line}" for line in lines]


class Writer:
    """Makes every choice from one drawn seed.

    With a draw for each choice, Hypothesis spends most of a short run on near copies of a few
    programs. The price is that examples do not shrink, which at a compile a step they hardly could.
    """

    def __init__(self, draw):
        self.random = draw(st.randoms(use_true_random=True))
        self.names = 0

    def pick(self, *options):
        return self.random.choice(options)

    def shuffled(self, options):
        return self.random.sample(options, len(options))

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"
