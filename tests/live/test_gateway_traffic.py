"""Checks what searches and bulk plans assume, on your own project. It changes nothing."""

import pytest

pytestmark = pytest.mark.live


@pytest.fixture(autouse=True)
def only_gateway(product):
    if product != "gateway":
        pytest.skip("The project is not an Event Gateway.")


async def rows(agent, tool, **arguments):
    return (await agent.data(f"gateway_{tool}", "list", **arguments))["models"]


async def count(agent, operation, **query):
    plan = await agent.data("gateway_bulk", "plan", operation=operation, query=query)
    return plan["estimated_count"]


@pytest.fixture
async def searchable(agent):
    """A request that is old enough to be searched, and one text field of its body."""
    for request in await rows(agent, "requests", created_before="2m", include="data", limit=10):
        body = request["data"].get("body")
        for key, value in body.items() if isinstance(body, dict) else ():
            if isinstance(value, str) and 0 < len(value) < 60:
                return request["id"], key, value
    pytest.skip("No recent request has a JSON body with a short text in it.")


async def test_a_search_is_by_equality_and_has_no_operators(agent, searchable):
    id, key, value = searchable

    assert await rows(agent, "requests", id=id, body={key: value})
    assert not await rows(agent, "requests", id=id, body={key: {"$eq": value}})


async def test_a_job_under_a_payload_search_can_be_counted(agent, searchable):
    id, key, value = searchable

    assert await count(agent, "requests_retry", id=id, body={key: value}) == 1


async def test_a_plan_honours_the_filters_that_keep_due_retries_out(agent):
    if not await rows(agent, "events", created_after="1d", limit=1):
        pytest.skip("The project has no event from the last day.")

    for impossible in ({"next_attempt_after": "+52w"}, {"attempts": ">=1000"}):
        assert await count(agent, "events_cancel", created_after="1d", **impossible) == 0


@pytest.mark.parametrize(
    "operation", ["events_retry", "ignored_events_retry", "requests_retry", "requests_replay"]
)
async def test_a_finished_job_s_records_are_found_by_its_id(agent, operation):
    jobs = await rows(agent, "bulk", operation=operation, limit=1)
    if not (jobs and jobs[0].get("completed_at") and jobs[0].get("completed_count")):
        pytest.skip(f"The project's latest {operation} job is missing, unfinished or empty.")

    job = await agent.data("gateway_bulk", "get", operation=operation, id=jobs[0]["id"])

    assert "unaccounted" not in job["outcome"]
    assert job["outcome"]["delivered"] + job["outcome"]["failed_again"] > 0
