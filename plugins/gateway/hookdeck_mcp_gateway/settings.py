"""Where test requests are published, and with which key."""

from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict

from hookdeck_mcp import HookdeckHost, Settings

PUBLISH_API_BASE = "HOOKDECK_PUBLISH_API_BASE"
PUBLISH_API_KEY = "HOOKDECK_PUBLISH_API_KEY"


class GatewaySettings(Settings):
    model_config = SettingsConfigDict(env_prefix="HOOKDECK_")

    publish_api_base: str = ""
    publish_api_key: SecretStr | None = None

    def publish_host(self) -> HookdeckHost:
        url = self.publish_api_base.rstrip("/").removesuffix("/publish").removesuffix("/v1")
        return HookdeckHost("https://hkdk.events/v1", url and f"{url}/v1", PUBLISH_API_BASE)
