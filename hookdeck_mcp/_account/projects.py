"""Hookdeck projects, however the API or a config file words them."""

import re
from dataclasses import dataclass

from hookdeck_mcp._json import Json

_KINDS = {
    "event_gateway": "gateway",
    "gateway": "gateway",
    "inbound": "gateway",
    "outbound": "gateway",
    "console": "gateway",
    "outpost": "outpost",
}
_DECORATED = re.compile(r"\[(?P<organization>[^\]]*)\] (?P<name>.+)")


@dataclass(frozen=True)
class Project:
    """A Hookdeck project. Its name and type are None where the key may not read them.

    `Project("tm_1", "production").label` is `"production (tm_1)"`.
    """

    id: str
    name: str | None = None
    type: str | None = None
    organization: str | None = None

    @property
    def kind(self) -> str | None:
        """The `project_type` of the plugin that serves it, if that is known."""
        return _KINDS.get((self.type or "").lower())

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    def is_called(self, text: str) -> bool:
        names = [self.name]
        if self.organization:
            names += [f"[{self.organization}] {self.name}", f"{self.organization}/{self.name}"]
        return text.casefold() in (name.casefold() for name in names if name)


def listed_project(row: Json) -> Project:
    """From a row of `/projects`."""
    name, type_ = row.get("name"), row.get("type") or row.get("mode")
    if decorated := _DECORATED.fullmatch(name or ""):
        return Project(row["id"], decorated["name"], type_, decorated["organization"])
    return Project(row["id"], name, type_)


def issued_project(reply: Json) -> Project:
    """From a login or validation reply: the project that the key was issued for."""
    name = reply.get("team_name_no_org") or reply.get("team_name")
    type_ = reply.get("team_type") or reply.get("team_product") or reply.get("team_mode")
    project = listed_project({"id": reply["team_id"], "name": name, "type": type_})
    organization = project.organization or reply.get("organization_name")
    return Project(project.id, project.name, type_, organization)


def a_project(kind: str) -> str:
    article = "an" if kind[0] in "aeiou" else "a"
    return f"{article} {kind.capitalize()} project"
