import os

import pytest

from tests.support.process import over_stdio


@pytest.fixture
async def agent():
    assert os.environ.get("HOOKDECK_API_KEY"), "Set HOOKDECK_API_KEY to a project API key."
    async with over_stdio("--read-only") as agent:
        yield agent


@pytest.fixture
async def product(agent):
    projects = (await agent.data("hookdeck_projects", "list"))["models"]
    (active,) = [project for project in projects if project["active"]]
    return "outpost" if active["type"] == "outpost" else "gateway"
