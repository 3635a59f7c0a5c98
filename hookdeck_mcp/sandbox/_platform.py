"""Imitates Hookdeck's keys, projects and browser sign-in."""

import base64
from dataclasses import dataclass, field
from typing import Literal

from hookdeck_mcp._json import Json
from hookdeck_mcp.sandbox._routing import Received, Refused, Routes

routes = Routes()


@dataclass(frozen=True)
class Key:
    kind: Literal["user", "ci", "project", "organization"]
    project_id: str | None = None


@dataclass
class Platform:
    url: str
    projects: dict[str, Json] = field(default_factory=dict)
    keys: dict[str, Key] = field(default_factory=dict)
    login_claimed: bool = False
    """Set it to play the user who finishes in the browser."""

    USER_KEY = "sandbox_user_key"

    def add_project(self, id: str, name: str, type: str) -> None:
        self.projects[id] = {"id": id, "name": name, "type": type, "organization_id": "org_demo"}
        self.keys.setdefault(self.USER_KEY, Key("user", id))
        self.keys.setdefault("sandbox_organization_key", Key("organization"))
        self.keys[self.project_key(id)] = Key("project", id)
        self.keys[f"sandbox_ci_key_{id}"] = Key("ci", id)

    @staticmethod
    def project_key(project_id: str) -> str:
        return f"sandbox_project_key_{project_id}"

    def key_of(self, request: Received) -> Key:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().removesuffix(":")
        if token not in self.keys:
            raise Refused(401, "Unauthorized")
        return self.keys[token]

    def project_of(self, request: Received) -> str:
        """Authenticate a product request, and return its project."""
        key = self.key_of(request)
        wanted = request.headers.get("x-team-id") or key.project_id
        if wanted is None or (key.kind in ("project", "ci") and wanted != key.project_id):
            raise Refused(401, "Unauthorized")
        if wanted not in self.projects:
            raise Refused(404, {"status": 404, "code": "NOT_FOUND", "message": "Team Not Found"})
        request.project_id = wanted
        return wanted

    def identity(self, key: Key) -> Json:
        project = self.projects[key.project_id or ""]
        user = {"user_id": "usr_demo", "user_name": "Demo", "user_email": "demo@example.test"}
        return (user if key.kind == "user" else {}) | {
            "organization_id": "org_demo",
            "organization_name": "Demo",
            "team_id": project["id"],
            "team_name": f"[Demo] {project['name']}",
            "team_name_no_org": project["name"],
            "team_type": project["type"],
            "client_id": "cli_demo",
        }


@routes.on("GET /projects")
def list_projects(platform: Platform, request: Received) -> list[Json]:
    key = platform.key_of(request)
    if key.kind == "ci":
        raise Refused(403, {"status": 403, "code": "CLI_USER_REQUIRED", "message": "Needs a user"})
    if key.kind == "project":
        return [platform.projects[key.project_id or ""]]
    prefix = "[Demo] " if key.kind == "user" else ""
    return [project | {"name": prefix + project["name"]} for project in platform.projects.values()]


@routes.on("GET /cli-auth/validate")
def validate(platform: Platform, request: Received) -> Json:
    key = platform.key_of(request)
    if key.kind not in ("user", "ci"):
        raise Refused(401, "Unauthorized")
    return platform.identity(key)


@routes.on("POST /cli-auth")
def start_login(platform: Platform, request: Received) -> Json:
    return {
        "browser_url": f"{platform.url}/signin",
        "poll_url": f"{platform.url}/cli-auth/poll?key={platform.USER_KEY}",
    }


@routes.on("GET /cli-auth/poll")
def poll_login(platform: Platform, request: Received) -> Json:
    if not platform.login_claimed:
        return {"claimed": False}
    key = request.query["key"]
    return {"claimed": True, "key": key} | platform.identity(platform.keys[key])
