"""What a plugin's author meets when giving a tool a view."""

import pytest
from mcp import MCPError

from hookdeck_mcp import Api, Json, Plugin, Tool, View
from hookdeck_mcp.testing import connect
from tests.support.desk import HOST


def desk_with(script):
    tickets = Tool("tickets", "Support tickets.", view=View(script))

    @tickets.action(write=False)
    async def count(api: Api) -> Json:
        """Count the open ones."""
        return {"open": 3}

    return connect(Plugin("desk", host=HOST, tools=[tickets]), api=lambda request: None)


async def page_from(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    async with desk_with(folder / "main.js") as agent:
        (content,) = await agent.client.read_resource("ui://desk/tickets")
    return content.text


async def test_a_page_has_each_imported_module_once_with_its_style_sheet(tmp_path):
    page = await page_from(
        tmp_path,
        {
            "main.js": 'import { a } from "./a.js";\nimport { b } from "./b.js";\n// the entry',
            "a.js": 'import { b } from "./b.js";\nexport const a = "from a";',
            "b.js": 'import { icon } from "hookdeck-mcp/status.js";\nexport const b = "from b";',
            "b.css": ".from-b {}",
            "unused.js": "// not imported",
        },
    )

    assert page.count('"from b"') == 1
    assert page.index("function icon") < page.index('"from b"') < page.index('"from a"')
    assert ".from-b {}" in page
    assert ".verdict {" in page
    assert "not imported" not in page
    assert "function lineChart" not in page


async def test_a_script_cannot_end_its_own_element(tmp_path):
    page = await page_from(tmp_path, {"main.js": 'const text = "</SCRIPT><!--";'})

    assert 'const text = "\\x3c/SCRIPT>\\x3c!--";' in page


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "main.js does not exist"),
        ({"main.js": 'import { a } from "./gone.js";'}, "gone.js does not exist"),
        ({"main.js": 'import { a } from "react";'}, "main.js imports react"),
        ({"main.js": 'import a from "./a.js";'}, "main.js has `import a from"),
        ({"main.js": "export default 1;"}, "main.js has `export default 1;`"),
        (
            {"main.js": 'import { a } from "./a.js";', "a.js": 'import { m } from "./main.js";'},
            "main.js and a.js import each other",
        ),
    ],
)
async def test_a_script_that_cannot_be_joined_is_named(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    async with desk_with(tmp_path / "main.js") as agent:
        with pytest.raises(MCPError, match=message):
            await agent.client.read_resource("ui://desk/tickets")
        assert await agent.data("desk_tickets", "count") == {"open": 3}


async def test_no_script_is_read_until_a_client_asks_for_the_page(tmp_path):
    async with desk_with(tmp_path / "main.js") as agent:
        await agent.tools()
        await agent.client.list_resources()
        (tmp_path / "main.js").write_text("// written after the start")
        (content,) = await agent.client.read_resource("ui://desk/tickets")

    assert "// written after the start" in content.text
