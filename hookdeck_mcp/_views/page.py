"""One self-contained HTML page: a view's scripts and styles, and what this server offers."""

import json
import re

from hookdeck_mcp._declare.view import View
from hookdeck_mcp._json import Json
from hookdeck_mcp._table.catalog import Catalog, ServedTool
from hookdeck_mcp._version import VERSION
from hookdeck_mcp._views.modules import KIT, Modules

_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hookdeck-mcp</title>
<style>
{styles}
</style>
<main></main>
<script type="application/json" id="server">{server}</script>
<script type="module">
{script}
</script>
</html>
"""


def build_page(view: View, catalog: Catalog) -> str:
    """Each script brings the style sheet of the same name, if there is one."""
    modules = Modules(view.script)
    sheets = [KIT / "theme.css", *(path.with_suffix(".css") for path in modules.paths)]
    styles = "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets if sheet.is_file())
    server = {
        "version": VERSION,
        "tools": {name: _describe(served, view) for name, served in catalog.tools.items()},
    }
    return _PAGE.format(
        styles=styles,
        server=json.dumps(server, separators=(",", ":")),
        # HTML ends a script at these, even inside a string or a comment.
        script=re.sub(r"<(?=/script|!--)", r"\\x3c", modules.script, flags=re.IGNORECASE),
    )


def _describe(served: ServedTool, view: View) -> Json:
    """A page may send only the `reads`. It takes every other call for a change."""
    reads = [action.name for action in served.actions if not (action.write or action.changes)]
    drawn = {"drawn": True} if served.tool.view == view else {}
    return {"name": served.tool.name, "reads": reads} | drawn
