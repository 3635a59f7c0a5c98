from pydantic import SecretStr

from hookdeck_mcp import Api, Id, Limit, OwnHost, Plugin, Settings, Tool


class GitHub(Settings):  # Each field is read from the variable of its name.
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = None

    def host(self) -> OwnHost:
        return OwnHost(self.github_api_url, self.github_token, key_source="GITHUB_TOKEN")


hooks = Tool("hooks", "A GitHub repository's webhooks, and what it sent to them.")


@hooks.action(write=False)
async def list_(api: Api, owner: Id, repo: Id):
    """List the webhooks."""
    return await api.get(f"/repos/{owner}/{repo}/hooks")


@hooks.action(write=False)
async def deliveries(api: Api, owner: Id, repo: Id, id: int, limit: Limit = 20):
    """List one webhook's latest deliveries."""
    return await api.get(f"/repos/{owner}/{repo}/hooks/{id}/deliveries", per_page=limit)


@hooks.action(write=True)
async def redeliver(api: Api, owner: Id, repo: Id, id: int, delivery_id: int):
    """Send a delivery again."""
    return await api.post(f"/repos/{owner}/{repo}/hooks/{id}/deliveries/{delivery_id}/attempts")


plugin = Plugin(
    "github", tools=[hooks], secrets=["config.secret"], settings=GitHub, host=GitHub.host
)
