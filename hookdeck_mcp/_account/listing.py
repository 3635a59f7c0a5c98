"""The projects that a key reaches, and finding one of them by id or name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from hookdeck_mcp._account.projects import Project
from hookdeck_mcp._errors import ActionError, RefusalError, quoted

_PROJECT_ID = re.compile(r"tm_[A-Za-z0-9_-]+")
_MAX_NAMED = 15


@dataclass(frozen=True)
class Listing:
    projects: Sequence[Project] = ()
    complete: bool = False
    error: str = ""
    """Why it is not complete."""
    limited: bool = False
    """Whether `--allowed-project` was applied, so that no other project may be used."""
    unusable: Sequence[str] = ()
    """A sentence about each value of `--allowed-project` that allows nothing."""

    def find(self, wanted: str) -> Project:
        """By id or name."""
        matches = self._with_id(wanted) or self._called(wanted)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ActionError(f"The project name {quoted(wanted)} is ambiguous: {names(matches)}.")
        if self.limited:
            # The same words whether or not there is such a project.
            raise RefusalError(
                f"{quoted(wanted)} is not a project of this server. {self.describe_limit()}"
            )
        if self.complete:
            raise ActionError(
                f"This key reaches no project {quoted(wanted)}. It reaches: {names(self.projects)}."
            )
        if _PROJECT_ID.fullmatch(wanted):
            return Project(wanted)
        raise ActionError(
            f"Projects cannot be listed, so give the id of {quoted(wanted)} (tm_...). {self.error}"
        )

    def limited_to(self, allowed: Sequence[str]) -> Self:
        """Only the projects that these ids and names stand for, beyond doubt."""
        projects: dict[str, Project] = {}
        unusable = []
        for reference in allowed:
            try:
                project = self._allowed_by(reference)
            except LookupError as reason:
                unusable.append(f"--allowed-project {quoted(reference)} allows nothing: {reason}.")
            else:
                projects[project.id] = project
        return replace(self, projects=list(projects.values()), limited=True, unusable=unusable)

    def describe_limit(self) -> str:
        limit = f"With --allowed-project, it works only on: {names(self.projects)}."
        if not self.projects:
            limit = "This key reaches none of the projects that --allowed-project names."
        return " ".join([limit, *self.unusable, self.error]).strip()

    def _allowed_by(self, reference: str) -> Project:
        if _PROJECT_ID.fullmatch(reference):
            matches = self._with_id(reference)
            if not matches and not self.complete:
                return Project(reference)  # The API refuses it to a key of another project.
        elif self.complete:
            matches = self._called(reference)
        else:
            raise LookupError("projects cannot be listed, so the operator must give its id")
        if not matches:
            raise LookupError("this key reaches no such project")
        if len(matches) > 1:
            raise LookupError("several projects have that name, so the operator must give an id")
        return matches[0]

    def _with_id(self, id: str) -> list[Project]:
        return [project for project in self.projects if project.id == id]

    def _called(self, name: str) -> list[Project]:
        return [project for project in self.projects if project.is_called(name)]


def names(projects: Sequence[Project]) -> str:
    """For a message: each project's name and id."""
    labels = [project.label for project in projects[:_MAX_NAMED]]
    if len(projects) > _MAX_NAMED:
        labels.append("…")
    return ", ".join(labels) or "none"
