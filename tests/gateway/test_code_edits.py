"""A transformation's code is never altered, however long it is."""

from random import Random

import httpx
import pytest

from hookdeck_mcp_gateway.editing import code
from tests.support.world import follow

LONG = "".join(f'const line{number} = "é {number}";\n' for number in range(3000))
LOOKS_SECRET = 'const url = `https://geo.test/v1?key=${process.env.GEO}`; const m = "[REDACTED]";'


@pytest.fixture
def flatten(world):
    return world.gateway().get("transformations", "trs_flatten")


async def test_long_code_is_read_in_parts_and_its_cut_is_never_stored(writer, flatten):
    flatten["code"] = LONG
    cut = await writer.result("gateway_transformations", "get", id="flatten")
    parts = [await writer.data("gateway_transformations", "read_code", id="flatten")]
    while offset := parts[-1].get("next_offset"):
        parts.append(
            await writer.data("gateway_transformations", "read_code", id="flatten", offset=offset)
        )

    await writer.error("gateway_transformations", "update", id="flatten", code=cut["data"]["code"])

    assert "read_code" in str(cut["meta"]["notes"])
    assert len(parts) > 3
    assert "".join(part["body"] for part in parts) == flatten["code"] == LONG


async def test_a_piece_of_long_code_is_replaced_and_put_back(writer, flatten):
    for old, new in (("line1500 = ", LOOKS_SECRET), ('"é 2999";\n', ""), (LOOKS_SECRET, " ")):
        flatten["code"] = before = LOOKS_SECRET + LONG
        result = await writer.result(
            "gateway_transformations", "update", id="flatten", old_code=old, new_code=new
        )
        assert flatten["code"] == before.replace(old, new)

        await follow(writer, result["meta"]["undo"])
        assert flatten["code"] == before


async def test_a_preview_of_a_piece_shows_that_piece(writer, flatten):
    flatten["code"] = LONG
    piece = {"old_code": "line2900 = ", "new_code": "renamed = "}

    result = await writer.result(
        "gateway_transformations", "update", id="flatten", **piece, dry_run=True
    )

    assert "line2900 = " in result["data"]["old_code"]
    assert "renamed = " in result["data"]["new_code"]


def test_the_piece_that_restores_code_does_so_however_much_it_repeats():
    random = Random(1)
    for _ in range(200):
        before = "".join(random.choices(["ab", "a", " ", "\n"], [50, 1, 5, 1], k=1500))
        start = random.randrange(len(before))
        after = (
            before[:start] + random.choice(["", "ab", "x"]) + before[start + random.randrange(5) :]
        )

        undo = code.restore(before, after)

        if "old_code" in undo:
            assert code.replaced(after, undo["old_code"], undo["new_code"]) == before
        else:
            assert undo.get("code", after) == before


async def test_a_piece_that_is_not_plainly_one_is_refused(world, writer, flatten):
    flatten["code"] = "aaa;"

    for arguments, words in (
        ({"old_code": "b", "new_code": "c"}, "not in the stored code"),
        ({"old_code": "aa", "new_code": "c"}, "more than once"),
        ({"old_code": ";"}, "Give both"),
        ({"old_code": "", "new_code": "c"}, "Give both"),
        ({"old_code": ";", "new_code": "c", "code": "d"}, "Give either"),
        ({"old_code": "aaa;", "new_code": ""}, "no code"),
        ({"old_code": "", "new_code": ""}, "nothing to change"),
    ):
        assert words in await writer.error(
            "gateway_transformations", "update", id="flatten", **arguments
        )
    assert not world.writes


async def test_code_that_looks_like_a_secret_comes_back_as_it_was_saved(writer, flatten):
    await writer.data("gateway_transformations", "update", id="flatten", code=LOOKS_SECRET)
    shown = await writer.data("gateway_transformations", "get", id="flatten")
    result = await writer.result("gateway_transformations", "update", id="flatten", code="1")

    assert shown["code"] == result["meta"]["undo"]["arguments"]["code"] == LOOKS_SECRET


async def test_variables_that_the_api_did_not_return_are_not_dropped(world, writer, flatten):
    hidden = flatten | {"env": None, "encrypted_env": "abc"}
    world.answer("GET /transformations/trs_flatten", httpx.Response(200, json=hidden))

    for action, arguments in (("update", {"id": "flatten"}), ("upsert", {"name": "flatten"})):
        assert "did not return the stored variables" in await writer.error(
            "gateway_transformations", action, **arguments, code="1", env={"A": "b"}
        )
    assert not world.writes

    replaced = await writer.result(
        "gateway_transformations", "update", id="flatten", clear=["env"], env={"A": "b"}
    )
    assert "did not return the old variables" in replaced["meta"]["undo_impossible"]


async def test_a_transformation_in_use_cannot_be_deleted(writer):
    preview = await writer.result("gateway_transformations", "delete", id="flatten", dry_run=True)

    assert "in use" in preview["meta"]["notes"][0]
    assert [row["id"] for row in preview["data"]["dependents"]["connections"]] == ["web_analytics"]
    assert "in use" in await writer.error("gateway_transformations", "delete", id="flatten")
