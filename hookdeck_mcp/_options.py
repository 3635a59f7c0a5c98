"""The server's options, from flags and variables."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_settings import SettingsConfigDict

from hookdeck_mcp._errors import SetupError, quoted
from hookdeck_mcp._variables import Settings, parse_switch, read_settings


class _Variables(Settings):
    # An empty key or token is kept, so that it is reported and not taken for an absent one.
    model_config = SettingsConfigDict(env_prefix="HOOKDECK_", env_ignore_empty=False)

    api_key: str | None = None
    mcp_token: str | None = None
    api_base: str = ""
    config_file: str = ""
    project: str = ""
    mcp_allow_write: str = ""
    mcp_deny: str = ""
    mcp_timeout: str = ""
    mcp_max_result_bytes: str = ""
    mcp_session_timeout: str = ""


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Options(BaseModel):
    """Everything that shapes one run of the server."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    product: str | None = None
    allow_write: bool = False
    deny: tuple[str, ...] = ()
    split_tools: bool = False
    demo: bool = False
    timeout: Seconds = 30
    max_result_bytes: Annotated[int, Field(ge=2000)] = 24_000

    api_key: str | None = Field(default=None, repr=False)
    api_base: str | None = None
    project: str | None = None
    profile: str | None = None
    config_file: str | None = None

    http: bool = False
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    stateless: bool = False
    allowed_hosts: tuple[str, ...] = ()
    caller_keys: bool = False
    token: str | None = Field(default=None, repr=False)
    session_timeout: Seconds = 1800

    warnings: tuple[str, ...] = ()

    @property
    def shared(self) -> bool:
        """Whether people other than the operator may be calling."""
        return self.http and (self.caller_keys or self.token is not None)

    @classmethod
    def gather(cls, flags: Mapping[str, Any], *, read_only: bool = False) -> Self:
        """Combine the flags that were given with the variables. A flag wins."""
        variables = read_settings(_Variables)
        optional = {
            "api_base": variables.api_base,
            "config_file": variables.config_file,
            "project": variables.project,
            "timeout": variables.mcp_timeout,
            "max_result_bytes": variables.mcp_max_result_bytes,
            "session_timeout": variables.mcp_session_timeout,
        }
        values: dict[str, Any] = {name: value for name, value in optional.items() if value}
        values |= flags
        values["token"] = variables.mcp_token
        if "profile" not in flags and "config_file" not in flags:
            values["api_key"] = variables.api_key
        patterns = " ".join([variables.mcp_deny, *flags.get("deny", ())])
        values["deny"] = patterns.replace(",", " ").split()

        switch = parse_switch(variables.mcp_allow_write)
        values["allow_write"] = not read_only and bool(flags.get("allow_write") or switch)
        if switch is None and not read_only and not values["allow_write"]:
            values["warnings"] = [
                f"HOOKDECK_MCP_ALLOW_WRITE is {quoted(variables.mcp_allow_write)}, which is "
                "neither true nor false, so writes stay off."
            ]
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            source = (
                f"--{name}".replace("_", "-") if name in flags else f"HOOKDECK_MCP_{name}".upper()
            )
            raise SetupError(f"{source} is {quoted(problem['input'])}. {problem['msg']}.") from None
