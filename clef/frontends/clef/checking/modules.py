"""The declarations of a file: modules, `open`, `extern`, and what each module exports."""

from collections.abc import Sequence

from clef.frontends.clef import core, syntax
from clef.frontends.clef.checking.annotations import (
    annotated,
    constrain,
    define_types,
    has_attribute,
)
from clef.frontends.clef.checking.bindings import let
from clef.frontends.clef.checking.context import Context, Statement
from clef.frontends.clef.checking.control import discarding, dropped
from clef.frontends.clef.checking.scopes import FOREIGN_ROOTS, Namespace, Value, is_from_prelude
from clef.frontends.clef.checking.unification import head_of
from clef.frontends.clef.types import ACTOR, Definition

# Programs open `Format` and `Parse`, which have these names too, and still convert with them.
CONVERSIONS = ("int", "int64", "float", "char", "string")


class Declarations:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.statements: list[Statement] = []
        self.entry_point: Value | None = None

    def declare(
        self, declarations: Sequence[syntax.Declaration], into: Namespace, path: syntax.Path
    ) -> None:
        context = self.context
        for each in declarations:
            context.location, context.type_variables = each.location, {}
            match each:
                case syntax.Let():
                    for binding, value in let(context, each, self.statements):
                        self._attributes(binding, value)
                        self._export(value, binding.is_private, into, path)
                case syntax.Types():
                    self._types(each, into)
                case syntax.Extern():
                    self._export(self._extern(each), each.is_private, into, path)
                case syntax.Open():
                    self._open(each)
                case syntax.ModuleAbbreviation(name, target):
                    if not (modules := context.scope.modules(target)):
                        raise context.error(each.location, context.scope.unknown("module", target))
                    context.scope.open(Namespace(modules={name: modules}))
                case syntax.Module():
                    self._module(each, into, path)
                case _:
                    self.statements += discarding(dropped(context, context.infer(each)))

    def _export(self, value: Value, is_private: bool, into: Namespace, path: syntax.Path) -> None:
        """The prelude's files share their private names, which are taken out at the end."""
        name, is_prelude = value.binder.name, self.context.source.is_prelude
        if is_private:
            into.private.add(name)
        else:
            into.private.discard(name)
        if is_prelude or not is_private:
            into.values[name] = value
        if is_prelude:
            self.context.known.values[".".join((*path, name))] = value

    def _attributes(self, binding: syntax.Binding, value: Value) -> None:
        context = self.context
        for attribute in binding.attributes:
            if attribute.name == "EntryPoint":
                if self.entry_point is not None:
                    raise context.error(attribute.location, "a program has only one entry point")
                self.entry_point = value
            elif attribute.name == "CallerLine" and context.source.is_prelude:
                context.known.located.add(value.binder)
            elif attribute.name == "Overload":
                extern = context.known.values.get("".join(attribute.arguments))
                if not context.source.is_prelude:
                    raise context.error(attribute.location, "only the prelude can add an overload")
                if extern is None or extern.binder not in context.known.externs:
                    raise context.error(
                        attribute.location, "this is not the full name of an extern"
                    )
                context.known.externs[extern.binder].append(value.binder)
                last = self.statements[-1]
                if isinstance(last, core.Bind):
                    self.statements[-1] = core.Define(((value.binder, last.value),))

    def _types(self, group: syntax.Types, into: Namespace) -> None:
        context = self.context
        for written, exports in zip(group.definitions, define_types(context, group), strict=True):
            definition = head_of(exports.types[written.name].type)
            if (
                definition is context.known.definitions.get(ACTOR, "")
                and not context.source.is_prelude
            ):
                # So that `Agent.Start` follows `type Agent<'T> = MailboxProcessor<'T>`.
                starts = {
                    n.removeprefix(f"{ACTOR}."): v
                    for n, v in context.known.values.items()
                    if n.startswith(f"{ACTOR}.")
                }
                exports.modules[written.name] = (Namespace(values={**starts}),)
            context.scope.open(exports)
            if written.is_private:
                into.private |= {written.name, *exports.values}
            if context.source.is_prelude or not written.is_private:
                into.include(exports)
            if context.source.is_prelude and isinstance(definition, Definition):
                definition.is_built_in = True
                context.known.definitions.setdefault(definition.name, definition)
                context.solver.range = context.known.definitions.get("Range")

    def _extern(self, written: syntax.Extern) -> Value:
        context = self.context
        if not context.source.is_prelude:
            raise context.error(written.location, "`extern` is not supported")
        context.solver.level += 1
        type_ = annotated(context, written.type)
        constrain(context, written.constraints)
        context.solver.level -= 1
        binder = core.Binder(written.name, type_, written.location)
        value = Value(binder, context.solver.generalise(type_), is_let_bound=True)
        context.known.externs[binder] = []
        context.scope.declare(written.name, value)
        return value

    def _open(self, written: syntax.Open) -> None:
        scope, path, width = self.context.scope, written.path, len(".".join(written.path))
        modules = [each for each in scope.modules(path) if each is not scope.names]
        if not modules and path[0] not in FOREIGN_ROOTS:
            raise self.context.error(written.location, scope.unknown("module", path), width)
        if modules and all(each.requires_qualification for each in modules):
            message = f"`{path[-1]}` cannot be opened, as it has [<RequireQualifiedAccess>]"
            raise self.context.error(written.location, message, width)
        before = {name: scope.names.values.get(name) for name in CONVERSIONS}
        for each in reversed(modules):
            scope.open(each)
        for name, meaning in before.items():
            if meaning is not None and is_from_prelude(scope.names.values[name]):
                scope.put(scope.names.values, name, meaning)

    def _module(self, written: syntax.Module, into: Namespace, path: syntax.Path) -> None:
        scope, attributes = self.context.scope, written.attributes
        if not written.path:
            self.declare(written.declarations, into, path)
            return
        module = Namespace(
            is_private=written.is_private,
            requires_qualification=has_attribute(attributes, "RequireQualifiedAccess"),
        )
        holder = module
        for name in reversed(written.path):
            holder = Namespace(modules={name: (holder,)})
        mark, outermost = scope.mark(), written.path[0]
        if written.is_namespace:
            for earlier in reversed(scope.modules(written.path)):
                if earlier is not scope.names:
                    scope.open(earlier)
        # Inside itself, a module is the last of those with its name to be looked in.
        others = scope.names.modules.get(outermost, ())
        scope.put(scope.names.modules, outermost, others + holder.modules[outermost])
        self.declare(written.declarations, module, path + written.path)
        scope.restore(mark)
        scope.open(holder)
        into.include(holder)
        if has_attribute(attributes, "AutoOpen"):
            scope.open(module)
            into.opened_with.append(module)
