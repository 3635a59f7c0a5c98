"""What every read that answers a question must keep to."""

import json


async def within_budget(world, agent, tool, action, **arguments):
    """The result of a call that takes at most 4,000 B and 12 API requests, and sends no write."""
    world.forget_requests()
    text, failed = await agent.send(tool, action, **arguments)
    assert not failed, text
    assert len(text.encode()) <= 4000
    assert len(world.sandbox.requests) <= 12
    assert world.writes == []
    return json.loads(text)


def notes_of(result):
    return " ".join(result["meta"].get("notes", []))
