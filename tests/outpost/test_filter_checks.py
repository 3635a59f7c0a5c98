import pytest

NEW = {"tenant_id": "acme", "type": "webhook", "config": {"url": "https://acme.example.test"}}


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"$or": [{"total": 500}]}, "would match no event"),
        ({"$not": {"total": 500}}, "would match no event"),
        ({"data": {"a": {"$ref": "data.b"}}}, "Outpost lacks"),
        ({"data": {"a": {"$gtee": 1}}}, "use $gte"),
    ],
)
async def test_a_filter_that_cannot_work_is_refused(world, managed, wanted, cause):
    error = await managed.error("outpost_destinations", "create", **NEW, filter=wanted)

    assert cause in error
    assert world.writes == []


async def test_an_unknown_dollar_key_is_saved_with_a_note(managed):
    wanted = {"data": {"$schema": "v2"}}

    result = await managed.result("outpost_destinations", "create", **NEW, filter=wanted)

    assert result["data"]["filter"] == wanted
    assert any("plain key" in note for note in result["meta"]["notes"])
