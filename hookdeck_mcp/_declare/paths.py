"""Follows a plugin's declared paths through nested data, one key at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["secrets", "not_secrets", "named_values", "echoes", "code", "untrusted", "verbatim"]
"""The field of `Plugin` in which a path is declared."""

_LONGEST_KEY = 200


class _Pending(NamedTuple):
    """A declared path, without the keys that have already matched."""

    role: Role
    keys: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Place:
    """A position in nested data, with the roles that the declared paths give it."""

    pending: frozenset[_Pending] = frozenset()
    secret: bool = False
    named_values: bool = False
    echo: bool = False
    code: bool = False
    untrusted: bool = False
    verbatim: bool = False
    leads_to_secret: bool = False
    """A path in `secrets` goes on from here."""
    may_hold_secret: bool = False
    """Something here or below may have to be masked, even in what a stranger wrote."""


class Paths:
    """The declared paths of one plugin and tool.

    With the secret path `auth.token`, `paths.step(paths.step(paths.root, "auth"), "token")` is a
    place whose `secret` is true.
    """

    def __init__(self, declared: Mapping[Role, Sequence[str]]) -> None:
        self._declared = frozenset(
            _Pending(role, tuple(path.lower().split(".")))
            for role, paths in declared.items()
            for path in paths
        )
        # Rows repeat their keys, and equal places are one object, so nearly every step is cached.
        self._cached_step = lru_cache(maxsize=4096)(self._step)
        self._place = lru_cache(maxsize=None)(Place)
        self.root = self.step(Place(), "$")

    def step(self, place: Place, key: object) -> Place:
        return self._cached_step(place, str(key)[:_LONGEST_KEY])

    def _step(self, place: Place, key: str) -> Place:
        # No path begins inside a payload: a stranger's "env" key is not our secret.
        candidates = place.pending if place.untrusted else place.pending | self._declared
        matched = [path for path in candidates if fnmatchcase(key.lower(), path.keys[0])]
        ending = {role for role, keys in matched if len(keys) == 1}
        pending = frozenset(_Pending(role, keys[1:]) for role, keys in matched if len(keys) > 1)
        going_on = {role for role, _ in pending}

        if "not_secrets" in ending:
            secret, named_values = place.secret, False
        else:
            secret = place.secret or "secrets" in ending
            named_values = place.named_values or "named_values" in ending
        echo = place.echo or "echoes" in ending
        masks_below = not going_on.isdisjoint(("secrets", "named_values", "echoes"))
        return self._place(
            pending=pending,
            secret=secret,
            named_values=named_values,
            echo=echo,
            code=place.code or "code" in ending,
            untrusted=place.untrusted or "untrusted" in ending,
            verbatim=place.verbatim or "verbatim" in ending,
            leads_to_secret="secrets" in going_on,
            may_hold_secret=named_values or echo or masks_below,
        )
