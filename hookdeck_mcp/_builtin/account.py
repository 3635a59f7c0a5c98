"""The platform tools, which every server offers under the prefix `hookdeck`."""

from contextlib import suppress
from typing import Annotated

from hookdeck_mcp._account.credentials import Credential, SignedOutError
from hookdeck_mcp._account.projects import Project, a_project
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._declare.arg import Arg
from hookdeck_mcp._declare.tool import SingleTool, Tool
from hookdeck_mcp._declare.types import Cursor, Limit
from hookdeck_mcp._errors import ActionError, RefusalError
from hookdeck_mcp._json import Json, given
from hookdeck_mcp._results.paging import paginate

login_tool = SingleTool(
    "login",
    "Sign in to Hookdeck. Returns a URL for the user to open; call again to see whether they "
    "have finished.",
)
projects = Tool("projects", "Hookdeck projects. Each result's meta names the one that answered.")


@login_tool.action(write=False, changes=True)
async def login(
    call: Call, reauth: Annotated[bool, "Sign in again, even if signed in."] = False
) -> Json:
    """Start a browser sign-in, or say how it stands."""
    account, options = call.account, call.account.options
    if options.shared:
        origin = "each request's bearer token" if options.caller_keys else "its operator"
        raise RefusalError(
            f"This server is shared and gets its Hookdeck credentials from {origin}, so there is "
            "no browser sign-in."
        )
    if problem := account.login.take_problem():
        raise ActionError(f"{problem} Call hookdeck_login again to retry.")
    if options.demo or options.api_key is not None:
        if reauth and not options.demo:
            raise RefusalError(
                "HOOKDECK_API_KEY is set and wins over a browser sign-in. Change or unset it, and "
                "restart the server."
            )
        return await _signed_in(call, account.credential(call.caller))
    if not reauth and not account.login.browser_url:
        with suppress(SignedOutError):
            return await _signed_in(call, account.credential(call.caller))
    url = await account.login.start(call.sender, call.caller.session)
    call.log.notes.append("Ask the user to open browser_url. The sign-in then completes by itself.")
    return {"status": "waiting", "browser_url": url}


async def _signed_in(call: Call, credential: Credential) -> Json:
    listing = await call.account.directory.listing(call.sender, credential, fresh=True)
    await _name_active_project(call, credential)
    if not listing.projects and listing.error:
        call.log.notes.append(f"There is a key, but it could not be confirmed. {listing.error}")
        return {"status": "unconfirmed", "key_source": credential.source}
    return {"status": "signed_in", "key_source": credential.source}


async def _name_active_project(call: Call, credential: Credential) -> None:
    try:
        call.log.project = await call.account.project(call.caller, call.sender, credential)
    except ActionError as error:
        call.log.notes.append(str(error))


@projects.action(write=False)
async def list_(call: Call, limit: Limit = 100, next: Cursor | None = None) -> Json:
    """List the projects that this server can work on."""
    credential = call.account.credential(call.caller)
    listing = await call.account.directory.listing(call.sender, credential, fresh=True)
    if listing.error and not listing.projects:
        raise ActionError(f"Projects cannot be listed; other tools may still work. {listing.error}")
    if listing.error:
        call.log.notes.append("This key may not list projects, so only its own is shown.")
    await _name_active_project(call, credential)
    rows = [_row(project, call.log.project) for project in call.account.servable(listing.projects)]
    return paginate(rows, limit, next)


# Not gated: it changes only which project this session reads, and an investigation needs it.
@projects.action(write=False, changes=True)
async def use(
    call: Call,
    project_id: Annotated[
        str, Arg("Id or name.", aliases=("project", "id", "name"), target=True, example="staging")
    ],
) -> Json:
    """Switch this session to a project. Nothing is saved."""
    account, session = call.account, call.caller.session
    if session is None:
        raise RefusalError(
            "This connection has no session to remember a project in. Pass the project argument "
            "on each call, or send the X-Hookdeck-Project header."
        )
    if call.caller.project:
        raise RefusalError(
            "The X-Hookdeck-Project header sets this client's project. Pass the project argument "
            "for a call on another."
        )
    credential = account.credential(call.caller)
    async with session.switching:
        project = await account.directory.find(call.sender, credential, project_id.strip())
        if account.only_kind and project.kind and project.kind != account.only_kind:
            raise RefusalError(
                f"{project.label} is {a_project(project.kind)}, and this server works only on "
                f"{account.only_kind.capitalize()} projects. Run hookdeck-mcp {project.kind}, or "
                "plain hookdeck-mcp for every product."
            )
        session.project = call.log.project = project
    return _row(project, project)


def _row(project: Project, active: Project | None) -> Json:
    return given(**vars(project), active=bool(active and active.id == project.id))
