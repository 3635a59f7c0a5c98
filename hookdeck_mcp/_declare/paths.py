"""Follows a plugin's declared paths through nested data, one key at a time."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal, NamedTuple

Role = Literal["secret", "untrusted", "verbatim"]
_Rest = tuple[Role, tuple[str, ...]]
"""What is left of a declared path once its first keys have matched."""


class Place(NamedTuple):
    """Where a walk stands."""

    pending: frozenset[_Rest] = frozenset()
    secret: bool = False
    untrusted: bool = False
    verbatim: bool = False

    @property
    def may_hold_secret(self) -> bool:
        return any(role == "secret" for role, _ in self.pending)


class Paths:
    def __init__(
        self, secrets: Sequence[str], untrusted: Sequence[str], verbatim: Sequence[str]
    ) -> None:
        roles: dict[Role, Sequence[str]] = {
            "secret": secrets,
            "untrusted": untrusted,
            "verbatim": verbatim,
        }
        self._declared = frozenset(
            (role, tuple(path.lower().split("."))) for role in roles for path in roles[role]
        )
        # Rows repeat their keys, so nearly every step is a cache hit.
        self._cached_step = lru_cache(maxsize=4096)(self._step)
        self.root = self.step(Place(), "$")

    def step(self, place: Place, key: object) -> Place:
        return self._cached_step(place, str(key)[:200])

    def _step(self, place: Place, key: str) -> Place:
        # No path begins inside a payload: a stranger's "env" key is not our secret.
        candidates = place.pending if place.untrusted else place.pending | self._declared
        matched = {
            (role, keys[1:]) for role, keys in candidates if fnmatchcase(key.lower(), keys[0])
        }
        return Place(
            pending=frozenset(rest for rest in matched if rest[1]),
            secret=place.secret or ("secret", ()) in matched,
            untrusted=place.untrusted or ("untrusted", ()) in matched,
            verbatim=place.verbatim or ("verbatim", ()) in matched,
        )
