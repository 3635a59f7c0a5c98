"""Which fields of the API's records are secret, written by strangers, or kept whole."""

_CAPTURED = ("body", "headers", "path", "query", "parsed_query")
_CREDENTIAL_NAMES = (
    "*authorization",
    "*auth",
    "*auth[-_]*",
    "*cookie",
    "key",
    "*api*key*",
    "*access*key*",
    "*subscription*key*",
    "*credential*",
    "*password*",
    "*secret*",
    "*token*",
    "*signature*",
    "*hmac*",
)

SECRETS = (
    "config.auth.*",
    "env.*",
    "encrypted_env",
    "iv",
    "channels.*.webhook_url",
    *(f"{part}.{name}" for part in ("headers", "*query") for name in _CREDENTIAL_NAMES),
)

UNTRUSTED = (
    *(f"{holder}.{part}" for holder in ("*data", "request") for part in _CAPTURED),
    # A destination's response, wherever an attempt appears.
    *(f"{holder}.body" for holder in ("$", "models", "trigger_attempt", "response")),
    "logs",
    "console",
)

# Filters are the user's own JSON, in which a null or an "id" key has a meaning.
VERBATIM = (*(f"rules.{part}" for part in _CAPTURED), "query", "aggregation_keys")
