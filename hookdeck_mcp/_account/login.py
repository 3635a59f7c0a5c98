"""Browser sign-in, as the official CLI does it. The old key stays until the new one arrives."""

import asyncio
import socket
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

import anyio

from hookdeck_mcp._account.caller import Session
from hookdeck_mcp._account.config_file import ConfigFile
from hookdeck_mcp._account.credentials import Base, Credential, api_base
from hookdeck_mcp._account.projects import Project, issued_project
from hookdeck_mcp._api.endpoint import Endpoint
from hookdeck_mcp._api.failures import data_of
from hookdeck_mcp._api.request import Request
from hookdeck_mcp._api.sender import Sender
from hookdeck_mcp._errors import ActionError
from hookdeck_mcp._json import Json
from hookdeck_mcp._options import Options

POLL_SECONDS = 2.0
PATIENCE_SECONDS = 300.0


class Login:
    """At most one sign-in at a time, polled in the background."""

    def __init__(self, options: Options, on_success: Callable[[Credential], None]) -> None:
        self._options, self._on_success = options, on_success
        self._starting = anyio.Lock()
        self._polling: asyncio.Task[None] | None = None
        self._problem: str | None = None
        self.browser_url: str | None = None
        """Where the user has to go, while a sign-in is under way."""

    async def start(self, sender: Sender, session: Session | None) -> str:
        async with self._starting:
            if self.browser_url:
                return self.browser_url
            file = ConfigFile.locate(self._options)
            file.read()  # A broken file is reported now, before the user goes to the browser.
            base = api_base(self._options, file)
            body = {"device_name": socket.gethostname()}
            request = Request(base.anonymous(), "POST", "/cli-auth", body=body)
            reply = data_of(request, await sender.send(request))
            self.browser_url = url = str(reply["browser_url"])
            self._polling = asyncio.create_task(
                self._finish(sender, session, file, base, reply["poll_url"])
            )
            return url

    async def wait(self) -> None:
        if self._polling:
            await self._polling

    def cancel(self) -> None:
        if self._polling:
            self._polling.cancel()

    def take_problem(self) -> str | None:
        """What went wrong with the last sign-in, told once."""
        problem, self._problem = self._problem, None
        return problem

    async def _finish(
        self,
        sender: Sender,
        session: Session | None,
        file: ConfigFile,
        base: Base,
        url: str,
    ) -> None:
        try:
            reply = await _poll(sender, url)
            project = issued_project(reply)
            self._on_success(
                Credential(reply["key"], str(file.path), base, True, project.id, project.type or "")
            )
            if session:
                session.project = None
            self._save(file, reply["key"], project)
        except ActionError as error:
            self._problem = str(error)
        except KeyError as error:
            self._problem = f"The sign-in failed: Hookdeck's reply has no {error}."
        finally:
            self.browser_url = None

    @staticmethod
    def _save(file: ConfigFile, key: str, project: Project) -> None:
        # These labels are the ones that every version of the official CLI reads.
        label = "console" if (project.type or "").lower() == "console" else project.kind or ""
        values = {
            "api_key": key,
            "project_id": project.id,
            "project_mode": "inbound" if label == "gateway" else label,
            "project_type": label.capitalize(),
            "guest_url": "",
        }
        try:
            file.save(values)
        except ActionError as error:
            raise ActionError(f"Signed in only until this server stops, because {error}") from None


async def _poll(sender: Sender, poll_url: str) -> Json:
    # The query holds the key. Apart from the URL, it stays out of every message.
    parts = urlsplit(poll_url)
    endpoint = Endpoint(f"{parts.scheme}://{parts.netloc}", "HOOKDECK_API_BASE")
    request = Request(endpoint, "GET", parts.path, parts.query)
    sender = replace(sender, deadline=anyio.current_time() + PATIENCE_SECONDS)
    while sender.seconds_left > POLL_SECONDS:
        reply = await sender.send(request)
        if reply.status != 200 or not isinstance(reply.json, dict):
            raise ActionError(f"The sign-in failed: Hookdeck answered HTTP {reply.status}.")
        if reply.json.get("claimed"):
            return reply.json
        await anyio.sleep(POLL_SECONDS)
    raise ActionError("The sign-in was not completed in the browser within five minutes.")
