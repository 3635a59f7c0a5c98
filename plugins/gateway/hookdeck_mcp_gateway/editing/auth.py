"""The fields of each authentication scheme.

An edit is merged into the stored auth, so a misspelt field would leave the old secret in force.
"""

from collections.abc import Mapping

from hookdeck_mcp import ActionError, Json

_OAUTH = "auth_server client_id client_secret scope"
_FIELDS = {
    "/sources": {
        "HMAC": "algorithm encoding header_key webhook_secret_key",
        "API_KEY": "header_key api_key",
        "BASIC_AUTH": "username password",
    },
    "/destinations": {
        "HOOKDECK_SIGNATURE": "",
        "CUSTOM_SIGNATURE": "key signing_secret",
        "BASIC_AUTH": "username password",
        "API_KEY": "key api_key to",
        "BEARER_TOKEN": "token",
        "OAUTH2_CLIENT_CREDENTIALS": f"{_OAUTH} authentication_type",
        "OAUTH2_AUTHORIZATION_CODE": f"{_OAUTH} refresh_token",
        "AWS_SIGNATURE": "access_key_id secret_access_key region service",
        "GCP_SERVICE_ACCOUNT": "service_account_key scope",
    },
}
# Each of some 150 providers takes a few of these, and most take only the first.
_PROVIDER_FIELDS = (
    "webhook_secret_key api_key public_key token username password algorithm encoding header_key "
    "environment dev_id client_id client_secret verification_token store_name webhook_id app_key "
    "audience service_account_email neon_auth_url"
)
_SEE_HELP = "See gateway_help topic=auth."


def completed(path: str, type: str | None, config: Json, named: Mapping[str, object]) -> Json:
    """`config` as the API takes it. `named` is the part of its auth that the caller gave."""
    scheme = config.get("auth_type")
    if named:
        _check_fields(path, type, scheme, named)
    if scheme and not config.get("auth"):
        if scheme not in ("HOOKDECK_SIGNATURE", "AWS_SNS"):
            raise ActionError(f"Nothing was changed: auth_type needs its config.auth. {_SEE_HELP}")
        return config | {"auth": {}}
    return config


def _check_fields(
    path: str, type: str | None, scheme: str | None, named: Mapping[str, object]
) -> None:
    is_source = path == "/sources"
    if not scheme and (not is_source or type in (None, "WEBHOOK", "HTTP")):
        raise ActionError(f"Nothing was changed: config.auth needs an auth_type. {_SEE_HELP}")
    # A destination scheme that is new to us is the API's to judge.
    fields = _FIELDS[path].get(scheme or "", _PROVIDER_FIELDS if is_source else None)
    if fields is not None and (foreign := sorted(named.keys() - fields.split())):
        raise ActionError(
            f"Nothing was changed: {scheme or type} has no auth field {foreign[0][:80]!r}. "
            f"Valid: {', '.join(fields.split()) or 'none'}. {_SEE_HELP}"
        )
