"""A Hookdeck key with the host and project that came with it. They are never mixed."""

import base64
import logging
from dataclasses import dataclass, field

from hookdeck_mcp._account.config_file import ConfigFile, Profile
from hookdeck_mcp._api.endpoint import Endpoint, usable_key, usable_url
from hookdeck_mcp._errors import ActionError, quoted
from hookdeck_mcp._options import Options

API_VERSION = "2026-09-01"
DEFAULT_API_BASE = "https://api.hookdeck.com"
HOW_TO_SIGN_IN = (
    "Set HOOKDECK_API_KEY to a project API key (in the project's settings) and restart the "
    "server, or sign in with hookdeck_login or `hookdeck-mcp login`."
)

logger = logging.getLogger("hookdeck_mcp")


class SignedOutError(ActionError):
    """There is no key anywhere, as opposed to one that is unusable."""


@dataclass(frozen=True)
class Base:
    """The host of a hosted API, and the setting that chose it."""

    url: str = DEFAULT_API_BASE
    source: str = "HOOKDECK_API_BASE"

    def anonymous(self) -> Endpoint:
        url = usable_url(self.url, self.source).removesuffix(f"/{API_VERSION}")
        return Endpoint(f"{url}/{API_VERSION}", self.source)


@dataclass(frozen=True)
class Credential:
    key: str = field(repr=False)
    source: str
    base: Base
    from_login: bool = False
    project_id: str = ""
    project_type: str = ""

    def endpoint(self, base: Base | None = None, project_id: str | None = None) -> Endpoint:
        if self.from_login:
            headers = {
                "Authorization": "Basic " + base64.b64encode(f"{self.key}:".encode()).decode()
            }
            advice = (
                "Sign in again with hookdeck_login (reauth=true). If a new login fails too, "
                "Hookdeck may take login keys only from its own CLI: set HOOKDECK_API_KEY instead."
            )
        else:
            headers = {"Authorization": f"Bearer {self.key}"}
            advice = "Replace it with a current API key that may reach this project."
        if project_id:
            headers |= {"X-Team-ID": project_id, "X-Project-ID": project_id}
        host = (base or self.base).anonymous()
        return Endpoint(host.url, host.url_source, self.key, self.source, headers, advice)


def api_base(options: Options, file: ConfigFile | None = None) -> Base:
    """Where a key from `file` goes, or any other key without one."""
    if options.api_base:
        return Base(options.api_base, "HOOKDECK_API_BASE")
    if file is None or not (stored := file.read().api_base):
        return Base()
    if file.in_working_directory:
        logger.warning("api_base in %s is ignored: any repository may hold such a file.", file.path)
        return Base()
    return Base(stored, f"api_base in {file.path}")


def find_credential(options: Options) -> Credential:
    """The operator's credential. An unusable one is an error, never a reason to look further."""
    if options.api_key is not None:
        try:
            key = usable_key(options.api_key, "HOOKDECK_API_KEY")
        except ActionError as error:
            raise ActionError(f"{error} Or unset it, and sign in with hookdeck_login.") from None
        return Credential(key, "HOOKDECK_API_KEY", api_base(options))
    file = ConfigFile.locate(options)
    profile = file.read()
    if not profile.key or (options.profile and not profile.exists):
        message = f"Not signed in: {_why_not(file, profile)}. {HOW_TO_SIGN_IN}"
        if options.profile or options.config_file:
            message += " With --profile or --hookdeck-config, HOOKDECK_API_KEY is not read."
        raise SignedOutError(message)
    source = f"{file.path} (profile {profile.name})"
    return Credential(
        key=usable_key(profile.key, f"api_key in {source}"),
        source=source,
        base=api_base(options, file),
        from_login=True,
        project_id=profile.project_id and usable_key(profile.project_id, f"project_id in {source}"),
        project_type=profile.project_type,
    )


def _why_not(file: ConfigFile, profile: Profile) -> str:
    if not file.path.exists():
        return f"there is no {file.path}"
    if not profile.exists:
        return f"{file.path} has no profile {quoted(profile.name)}"
    return f"the profile {quoted(profile.name)} in {file.path} has no api_key"
