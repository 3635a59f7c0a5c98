"""The server's options. Each is declared here once, with its flag and its variable."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from hookdeck_mcp._errors import SetupError, quoted
from hookdeck_mcp._flags import Flag, flags_of
from hookdeck_mcp._variables import (
    DeclaredVariables,
    Settings,
    Variable,
    is_unexpanded,
    parse_switch,
    variables_of,
)

MIN_STATE_KEY_BYTES = 32

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
IgnoreCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Options(Settings):
    """Everything that shapes one run of the server.

    `Options(demo=True)` has only what it is given. `Options.gather` also reads the variables.
    """

    product: str | None = None
    demo: Annotated[bool, Flag("account", "--demo", "use the built-in sandbox, offline")] = False

    read_only: Annotated[
        bool, Flag("permissions", "--read-only", "offer no write action, whatever else is set")
    ] = False
    allow_write: Annotated[
        bool,
        Flag("permissions", "--allow-write", "offer write actions"),
        Variable("HOOKDECK_MCP_ALLOW_WRITE"),
    ] = False
    confirm: Annotated[
        Literal["destructive", "all"] | None,
        IgnoreCase,
        Flag("permissions", "--confirm destructive|all", "ask the person before these changes"),
        Variable("HOOKDECK_MCP_CONFIRM"),
    ] = None
    deny: Annotated[
        tuple[str, ...],
        Flag("permissions", "--deny PATTERN", "remove tools or tool.actions by glob"),
        Variable("HOOKDECK_MCP_DENY"),
    ] = ()
    split_tools: Annotated[
        bool, Flag("permissions", "--split-tools", "serve TOOL_read and TOOL_write separately")
    ] = False

    api_key: Annotated[SecretStr | None, Variable("HOOKDECK_API_KEY", secret=True)] = None
    api_base: Annotated[str | None, Variable("HOOKDECK_API_BASE")] = None
    project: Annotated[
        str | None,
        Flag("account", "--project ID_OR_NAME", "the project to start on"),
        Variable("HOOKDECK_PROJECT"),
    ] = None
    profile: Annotated[
        str | None,
        Flag("account", "--profile NAME", "a profile in the official CLI's config", short="-p"),
    ] = None
    config_file: Annotated[
        str | None,
        Flag("account", "--hookdeck-config PATH", "the config.toml to use"),
        Variable("HOOKDECK_CONFIG_FILE"),
    ] = None

    timeout: Annotated[
        Seconds,
        Flag("limits", "--timeout SECONDS", "for one call, retries included"),
        Variable("HOOKDECK_MCP_TIMEOUT"),
    ] = 30
    max_result_bytes: Annotated[
        int,
        Field(ge=2000),
        Flag("limits", "--max-result-bytes BYTES", "for one result"),
        Variable("HOOKDECK_MCP_MAX_RESULT_BYTES"),
    ] = 24_000

    http: Annotated[bool, Flag("HTTP", "--http", "serve streamable HTTP at /mcp")] = False
    host: Annotated[str, Flag("HTTP", "--host HOST", "the address to listen on")] = "127.0.0.1"
    port: Annotated[
        int, Field(ge=0, le=65535), Flag("HTTP", "--port PORT", "the port to listen on")
    ] = 8000
    stateless: Annotated[
        bool, Flag("HTTP", "--stateless", "keep no sessions, so that any replica can answer")
    ] = False
    allowed_hosts: Annotated[
        tuple[str, ...], Flag("HTTP", "--allowed-host NAME", "accept this Host")
    ] = ()
    caller_keys: Annotated[
        bool, Flag("HTTP", "--caller-keys", "take each bearer token as the caller's key")
    ] = False
    token: Annotated[SecretStr | None, Variable("HOOKDECK_MCP_TOKEN", secret=True)] = None
    state_key: Annotated[SecretStr | None, Variable("HOOKDECK_MCP_STATE_KEY", secret=True)] = None
    session_timeout: Annotated[Seconds, Variable("HOOKDECK_MCP_SESSION_TIMEOUT")] = 1800

    warnings: tuple[str, ...] = ()

    @property
    def shared(self) -> bool:
        """Whether people other than the operator may be calling."""
        return self.http and (self.caller_keys or self.token is not None)

    @classmethod
    def gather(cls, flags: Mapping[str, Any]) -> Self:
        """Combine the flags that were given with the variables. A flag wins."""
        variables = DeclaredVariables(cls)()
        values = {**variables, **flags}

        if "profile" in flags or "config_file" in flags:
            values.pop("api_key", None)  # Whoever names a login means that one.

        patterns = " ".join([variables.get("deny", ""), *flags.get("deny", ())])
        values["deny"] = patterns.replace(",", " ").split()

        if "allow_write" in variables and "allow_write" not in flags:
            switch = parse_switch(variables["allow_write"])
            values["allow_write"] = bool(switch)
            if switch is None and "read_only" not in flags:
                values["warnings"] = [
                    f"HOOKDECK_MCP_ALLOW_WRITE is {quoted(variables['allow_write'])}, which is "
                    "neither true nor false, so writes stay off."
                ]

        try:
            return cls(**values)
        except ValidationError as error:
            raise SetupError(_describe(error.errors()[0], flags)) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # A plugin's tests build options too, and must not pick up their author's key.
        return (init_settings,)

    @field_validator("allow_write")
    @classmethod
    def _read_only_wins(cls, allow_write: bool, info: ValidationInfo) -> bool:
        return allow_write and not info.data.get("read_only")

    @field_validator("state_key")
    @classmethod
    def _callers_cannot_know(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key is None:
            return None
        text = key.get_secret_value()
        if is_unexpanded(text):
            raise ValueError("It holds an unexpanded variable reference")
        if len(text.encode()) < MIN_STATE_KEY_BYTES:
            raise ValueError(
                f"It needs at least {MIN_STATE_KEY_BYTES} bytes; `openssl rand -hex 32` makes one"
            )
        if key == info.data.get("token"):
            raise ValueError("It must differ from HOOKDECK_MCP_TOKEN, which every caller knows")
        return key


def _describe(problem: ErrorDetails, flags: Mapping[str, Any]) -> str:
    """A bad value, named by the flag or the variable that it came from."""
    field = str(problem["loc"][0])
    reason = problem["msg"].removeprefix("Value error, ")
    if field in flags:
        return f"{flags_of(Options)[field].name} is {quoted(problem['input'])}. {reason}."
    variable = variables_of(Options)[field]
    if variable.secret:
        return f"{variable.name} cannot be used. {reason}."
    return f"{variable.name} is {quoted(problem['input'])}. {reason}."
