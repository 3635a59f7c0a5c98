"""Filters the declared actions once. The result is both what is listed and what is dispatched."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property

from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._declare.paths import Paths
from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._declare.tool import Action, BulkOf, Setup, SingleTool, Tool
from hookdeck_mcp._errors import SetupError, did_you_mean, quoted
from hookdeck_mcp._json import Json
from hookdeck_mcp._options import Options
from hookdeck_mcp._table import schema
from hookdeck_mcp._table.product import Product

_PROJECT = Shape("string", Arg("Id or name, for this call only.", fillers=("null",)))
_MENTION = re.compile(r"\b([a-z][a-z0-9]*_[a-z0-9_]+)(?=[ .]([a-z_]+)\b)")
_DENIED = "this server's --deny setting removes it"
WRITES_OFF = (
    "it is a write action, and this server is read-only. To allow writes, the user restarts it "
    "with --allow-write or HOOKDECK_MCP_ALLOW_WRITE=true, and without --read-only"
)
NARROWED = "it is a write action, and this request was sent with X-MCP-Readonly"


@dataclass(frozen=True, eq=False)
class Entry:
    """One declared action, as this server treats it."""

    product: Product
    tool: Tool
    action: Action
    served_as: str
    """The name of the MCP tool that it belongs to in this layout."""
    builtin: bool
    withheld: str | None = None
    """Why it is not offered, if it is not."""
    denied_values: tuple[str, ...] = ()
    """Values of its `bulk_of` argument that are denied."""

    @cached_property
    def resource(self) -> str:
        return f"{self.product.name}_{self.tool.name}"

    @property
    def label(self) -> str:
        single = isinstance(self.tool, SingleTool)
        return self.served_as if single else f"{self.served_as} {self.action.name}"

    @cached_property
    def paths(self) -> Paths:
        plugin = self.product.plugin
        return Paths(plugin.secrets, [*plugin.untrusted, *self.tool.untrusted], plugin.verbatim)

    def call(self, arguments: Json) -> Json:
        """A call of this action, ready to send."""
        action = {} if isinstance(self.tool, SingleTool) else {"action": self.action.name}
        return {"tool": self.served_as, "arguments": action | arguments}


@dataclass(eq=False)
class ServedTool:
    """One MCP tool: the entries that are offered under one name."""

    name: str
    tool: Tool
    product: Product
    entries: dict[str, Entry] = field(default_factory=dict)

    @property
    def actions(self) -> list[Action]:
        return [entry.action for entry in self.entries.values()]

    @property
    def input_schema(self) -> Json:
        return schema.input_schema(self.tool, self.actions)

    @property
    def read_only(self) -> bool:
        return not any(action.changes for action in self.actions)

    @property
    def destructive(self) -> bool:
        return any(action.destructive for action in self.actions)


class Catalog:
    """Every action of every product, and which of them this server offers under which name."""

    def __init__(
        self,
        products: Mapping[Product, Sequence[Tool]],
        options: Options,
        writes_withheld: str | None,
    ) -> None:
        """`products` maps each product to the built-in tools that the core adds to it."""
        self._options = options
        self.writes_withheld = writes_withheld
        declared = [
            entry
            for product, builtins in products.items()
            for tool in (*product.plugin.tools, *builtins)
            for entry in self._declared(product, tool, builtin=tool in builtins)
        ]
        denied = self._denied(declared)
        self.entries = {
            (entry.resource, entry.action.name): self._filtered(entry, denied) for entry in declared
        }
        self.tools: dict[str, ServedTool] = {}
        for entry in self.entries.values():
            if not entry.withheld:
                served = ServedTool(entry.served_as, entry.tool, entry.product)
                self.tools.setdefault(served.name, served).entries[entry.action.name] = entry

    def describe(self, served: ServedTool) -> str:
        return self.reword(schema.description(served.tool, served.actions), mark=False)

    def reword(self, text: str, *, mark: bool = True) -> str:
        """Rewrite each `tool action` in our own text to what this server really offers."""

        def served_name(mention: re.Match[str]) -> str:
            entry = self.entries.get((mention[1], mention[2]))
            if entry is None:
                return mention[1]
            return (
                f"(not offered here) {mention[1]}" if entry.withheld and mark else entry.served_as
            )

        return _MENTION.sub(served_name, text)

    def _declared(self, product: Product, tool: Tool, *, builtin: bool) -> Iterator[Entry]:
        ungated = [a.name for a in tool.actions.values() if a.changes and not a.write]
        for action in tool.actions.values():
            name = f"{product.name}_{tool.name}"
            if self._options.split_tools and not isinstance(tool, SingleTool):
                name += "_" + (
                    "write" if action.write else ungated[0] if action.changes else "read"
                )
            if product.on_hookdeck and not builtin:
                action = replace(action, parameters={**action.parameters, "project": _PROJECT})
            yield Entry(product, tool, action, name, builtin)

    def _denied(self, entries: Sequence[Entry]) -> set[str]:
        """The `tool.action`s that a --deny pattern matches."""
        denied: set[str] = set()
        for pattern in self._options.deny:
            matched = {
                f"{entry.resource}.{entry.action.name}"
                for entry in entries
                for tool in (entry.resource, entry.served_as)
                for name in (tool, f"{tool}.{entry.action.name}")
                if fnmatchcase(name, pattern.lower())
            }
            if not matched:
                names = {f"{entry.resource}.{entry.action.name}" for entry in entries}
                raise SetupError(
                    f"The deny pattern {quoted(pattern)} (--deny or HOOKDECK_MCP_DENY) matches no "
                    f"tool or tool.action.{did_you_mean(pattern, names)}"
                )
            denied |= matched
        return denied

    def _filtered(self, entry: Entry, denied: set[str]) -> Entry:
        action, prefix = entry.action, entry.product.name
        bulk_of = action.bulk_of
        if f"{entry.resource}.{action.name}" in denied or (
            isinstance(bulk_of, str) and f"{prefix}_{bulk_of}" in denied
        ):
            return replace(entry, withheld=_DENIED)
        if action.write and self.writes_withheld:
            return replace(entry, withheld=self.writes_withheld)
        setup = Setup(entry.product.settings, self._options.caller_keys)
        if entry.tool.unavailable and (reason := entry.tool.unavailable(setup)):
            return replace(entry, withheld=reason)
        if not isinstance(bulk_of, BulkOf):
            return entry

        gone = tuple(v for v, single in bulk_of.actions.items() if f"{prefix}_{single}" in denied)
        shape = action.parameters[bulk_of.argument]
        shape = replace(shape, choices=tuple(c for c in shape.choices if c not in gone))
        return replace(
            entry,
            action=replace(action, parameters={**action.parameters, bulk_of.argument: shape}),
            denied_values=gone,
            withheld=None if shape.choices else _DENIED,
        )
