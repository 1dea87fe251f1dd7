"""Syntactic unification, for patterns and for their types."""

from clef.proofs.syntax import Call, Expression, Substitution, Variable, variables


def resolve(expression: Expression, bindings: Substitution) -> Expression:
    while isinstance(expression, Variable) and expression in bindings:
        expression = bindings[expression]
    if isinstance(expression, Call):
        return Call(expression.head, tuple([resolve(e, bindings) for e in expression.arguments]))
    return expression


def bind(one: Expression, other: Expression, bindings: Substitution) -> bool:
    """Make the two equal by giving one variable a value, if that can be done."""
    one, other = resolve(one, bindings), resolve(other, bindings)
    if one == other:
        return True
    # A variable that the rule's author did not name gives way to one that they did.
    for variable, value in sorted([(other, one), (one, other)], key=lambda pair: is_named(pair[0])):
        if isinstance(variable, Variable) and variable not in variables(value):
            bindings[variable] = value
            return True
    return False


def unify(one: Expression, other: Expression, bindings: Substitution) -> bool:
    """After a failure, `bindings` may have some of the values."""
    if bind(one, other, bindings):
        return True
    one, other = resolve(one, bindings), resolve(other, bindings)
    return (
        isinstance(one, Call)
        and isinstance(other, Call)
        and (one.head, len(one.arguments)) == (other.head, len(other.arguments))
        and all(unify(a, b, bindings) for a, b in zip(one.arguments, other.arguments, strict=True))
    )


def unnamed(description: str) -> Variable:
    """A variable that no rule's text can spell."""
    return Variable(f"; {description}")


def is_named(expression: Expression) -> bool:
    """egglog's parser gives each wildcard a name that starts with `@`."""
    return isinstance(expression, Variable) and not expression.name.startswith(("; ", "@"))
