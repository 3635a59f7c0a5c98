"""A tool is a resource, and its actions are typed functions."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._declare.shape import Shape, parameters_of
from hookdeck_mcp._errors import PluginError
from hookdeck_mcp._json import Json

Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])

_PREVIEWED = ("upsert", "update", "delete", "disable")
_DRY_RUN = Shape("boolean", Arg("Only show the change and what depends on it."))
_RESERVED = ("action", "project", "dry_run")


@dataclass(frozen=True)
class Setup:
    """What a tool may depend on for being offered at all."""

    settings: Any
    caller_keys: bool


@dataclass(frozen=True)
class BulkOf:
    """Maps each value of an argument to the `tool.action` that it does in bulk."""

    argument: str
    actions: Mapping[str, str]


@dataclass(frozen=True)
class Impact:
    """For a dry run: the record as it is (None if it is new), and what depends on it."""

    current: Json | None
    dependents: Json = field(default_factory=dict)
    merged: Sequence[str] = ()
    """Fields that the API merges a write into, key by key, where a null removes a key."""


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    function: Callable[..., Awaitable[Any]]
    doc: str
    parameters: Mapping[str, Shape]
    write: bool
    changes: bool
    destructive: bool
    reveals: bool
    bulk_of: str | BulkOf | None
    example: Json

    @property
    def summary(self) -> str:
        """The docstring's first paragraph. Only help shows the rest."""
        return " ".join(self.doc.partition("\n\n")[0].split())


@dataclass(eq=False)
class Tool:
    """A resource that agents act on. It is served as `PLUGIN_name`."""

    name: str
    description: str
    _: KW_ONLY
    unavailable: Callable[[Setup], str | None] | None = None
    """Returns why this server cannot offer the tool, or None if it can."""
    impact: Callable[[Any, Json], Awaitable[Impact]] | None = None
    """Given the arguments of a dry run, says what it would touch."""
    when_cut: str = ""
    """How to read the rest of a result that did not fit the budget."""
    untrusted: Sequence[str] = ()
    """Further untrusted paths, for a key that holds a payload only in this tool."""
    actions: dict[str, Action] = field(default_factory=dict, init=False)

    def action(
        self,
        *,
        write: bool,
        changes: bool | None = None,
        destructive: bool = False,
        reveals: bool = False,
        bulk_of: str | BulkOf | None = None,
        example: Json | None = None,
    ) -> Callable[[Function], Function]:
        """Add a function as an action, named after it without a trailing underscore.

        `write`: offer it only when writes are allowed. `changes`: whether it changes anything,
        where that differs from `write`. `destructive`: the change cannot be undone. `reveals`:
        its purpose is to hand out a secret, so its result is not masked. `bulk_of`: the
        `tool.action` that it repeats, so that denying one denies both. `example`: arguments
        for help and for `check_plugin`.
        """
        changes_state = write if changes is None else changes

        def add(function: Function) -> Function:
            name = function.__name__.removesuffix("_")
            try:
                parameters = parameters_of(function)
                action = Action(
                    name=name,
                    function=function,
                    doc=inspect.getdoc(function) or "",
                    parameters=parameters,
                    write=write,
                    changes=changes_state,
                    destructive=destructive,
                    reveals=reveals,
                    bulk_of=bulk_of,
                    example=example or {},
                )
                self._check(action)
            except PluginError as error:
                raise PluginError(f"{self.name}.{name}: {error}") from None
            if changes_state and name in _PREVIEWED:
                parameters["dry_run"] = _DRY_RUN
            self.actions[name] = action
            return function

        return add

    def _check(self, action: Action) -> None:
        if action.name in self.actions:
            raise PluginError("the tool already has this action; rename one")
        if not inspect.iscoroutinefunction(action.function):
            raise PluginError("define it with async def")
        if not action.doc:
            raise PluginError("give it a docstring, which agents read as its description")
        if action.destructive and not (action.write and action.changes):
            raise PluginError("a destructive action must be write=True")
        if action.reveals and not action.write:
            raise PluginError("an action that reveals a secret must be write=True")
        if reserved := [name for name in _RESERVED if name in action.parameters]:
            raise PluginError(f"the core adds the argument {reserved[0]}; rename yours")


class SingleTool(Tool):
    """A built-in tool that does one thing, and so has no `action` argument."""
