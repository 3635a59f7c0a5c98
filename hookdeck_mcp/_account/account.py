"""Fixes the credential and the project of a call."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import SecretStr

from hookdeck_mcp._account.credentials import (
    DEFAULT_API_BASE,
    Base,
    Credential,
    api_base,
    find_credential,
)
from hookdeck_mcp._account.directory import Directory, names
from hookdeck_mcp._account.login import Login
from hookdeck_mcp._account.projects import Project, a_project
from hookdeck_mcp._api.endpoint import Endpoint, usable_key
from hookdeck_mcp._call.state import Call
from hookdeck_mcp._declare.plugin import HookdeckHost
from hookdeck_mcp._errors import ActionError, RefusalError
from hookdeck_mcp._options import Options, is_unexpanded
from hookdeck_mcp._table.catalog import Entry


class Account:
    def __init__(
        self, options: Options, only_kind: str | None, credential: Credential | None = None
    ) -> None:
        self.options = options
        self.only_kind = only_kind
        """The one kind of project that a product-scoped server works on."""
        self.directory = Directory()
        self.login = Login(options, on_success=self._adopt)
        self._operator = credential

    def credential(self, call: Call) -> Credential:
        if self.options.caller_keys and not self.options.demo:
            key = usable_key(call.caller.token or "", "The request's bearer token")
            credential = Credential(key, "the request's bearer token", api_base(self.options))
        else:
            # Kept once found: a `hookdeck project use` in some terminal must not move an agent.
            credential = self._operator = self._operator or find_credential(self.options)
        call.secrets.add(credential.key)
        return credential

    async def project(self, call: Call, credential: Credential) -> Project | None:
        """The call's project; None when the key implies one that it may not describe."""
        chosen = None
        if session := call.caller.session:
            async with session.switching:
                chosen = session.project
        if wanted := call.project_argument or call.caller.project:
            return await self.directory.find(call, credential, wanted.strip())
        if chosen:
            return chosen
        if self.options.project and not self.options.caller_keys:
            return await self._starting_project(call, credential, self.options.project)

        listing = await self.directory.listing(call, credential)
        if credential.project_id:
            stored = Project(credential.project_id, type=credential.project_type or None)
            return next((p for p in listing.projects if p.id == stored.id), stored)
        if len(listing.projects) > 1:
            other_way = "call hookdeck_projects use" if session else "start with --project"
            raise ActionError(
                "This key reaches several projects, and none is chosen. Pass project, or "
                f"{other_way}, with one of: {names(self.servable(listing.projects))}."
            )
        return listing.projects[0] if listing.projects else None

    def servable(self, projects: Sequence[Project]) -> list[Project]:
        return [p for p in projects if not self.only_kind or p.kind in (None, self.only_kind)]

    async def bind(self, call: Call, entry: Entry, host: HookdeckHost) -> Endpoint:
        credential = self.credential(call)
        project = call.project = await self.project(call, credential)
        needed = entry.product.plugin.project_type
        if project and project.kind and needed not in (None, project.kind):
            raise RefusalError(
                f"{entry.served_as} needs {a_project(needed or '')}. This session is on "
                f"{a_project(project.kind)} ({project.name or project.id}). Switch with "
                f"{'hookdeck_projects use' if call.caller.session else 'the project argument'}, "
                f"or run hookdeck-mcp {project.kind}."
            )
        return credential.endpoint(_base_of(host, credential), project.id if project else None)

    async def bind_project_key(
        self, call: Call, endpoint: Endpoint, key: SecretStr | str | None, source: str
    ) -> Endpoint:
        credential = self.credential(call)
        if not self.options.caller_keys or self.options.demo:
            credential = Credential(usable_key(key or "", source), source, credential.base)
        call.secrets.add(credential.key)
        listing = await self.directory.listing(call, credential)
        if not listing.complete or len(listing.projects) != 1:
            raise RefusalError(
                f"Nothing was sent: the key from {credential.source} could not be confirmed as "
                f"the API key of one project. {listing.error}".strip()
            )
        if not call.project or listing.projects[0].id != call.project.id:
            raise RefusalError(
                f"Nothing was sent: the key from {credential.source} belongs to the project "
                f"{listing.projects[0].label}, but this call is on "
                f"{call.project.label if call.project else 'an unknown project'}. Switch to that "
                "project, or use this project's API key."
            )
        return replace(credential.endpoint(), url=endpoint.url, url_source=endpoint.url_source)

    async def _starting_project(self, call: Call, credential: Credential, wanted: str) -> Project:
        source = "--project or HOOKDECK_PROJECT"
        if is_unexpanded(wanted):
            raise ActionError(f"{source} holds an unexpanded variable reference. Correct it.")
        try:
            return await self.directory.find(call, credential, wanted.strip())
        except ActionError as error:
            raise ActionError(f"{source}: {error}") from None

    def _adopt(self, credential: Credential) -> None:
        self._operator = credential


def _base_of(host: HookdeckHost, credential: Credential) -> Base:
    if host.url:
        return Base(host.url, host.url_source)
    if host.default_url is None:
        return credential.base
    if credential.base.url.rstrip("/") != DEFAULT_API_BASE:
        raise ActionError(
            f"The key belongs to the host in {credential.base.source}, so it is not sent to "
            f"{host.default_url}. Set {host.url_source} too."
        )
    return Base(host.default_url, f"the network and {host.url_source}")
