"""Tools' views as the `ui://` resources of MCP Apps."""

from collections.abc import Callable, Iterator

from fastmcp.apps import UI_MIME_TYPE
from fastmcp.exceptions import ResourceError
from fastmcp.resources import Resource
from pydantic import AnyUrl, PrivateAttr

from hookdeck_mcp._declare.view import View
from hookdeck_mcp._errors import PluginError
from hookdeck_mcp._json import Json
from hookdeck_mcp._table.catalog import Catalog, ServedTool
from hookdeck_mcp._views.page import build_page


def view_meta(served: ServedTool) -> Json | None:
    """Sent to every client, because a stateless server cannot know which of them draw views."""
    return {"ui": {"resourceUri": _uri(served)}} if served.tool.view else None


def view_resources(catalog: Catalog, callers_catalog: Callable[[], Catalog]) -> Iterator[Resource]:
    # Under --split-tools, several served tools share one view.
    for uri, served in {_uri(served): served for served in catalog.tools.values()}.items():
        if served.tool.view:
            name = f"{served.product.name}_{served.tool.name}"
            resource = _ViewResource(
                uri=AnyUrl(uri),
                name=name,
                description=f"Draws the results of {name} for a person. It holds no data.",
                mime_type=UI_MIME_TYPE,
                meta={"ui": {"prefersBorder": True}},
            )
            resource._view, resource._catalog = served.tool.view, callers_catalog
            yield resource


def _uri(served: ServedTool) -> str:
    return f"ui://{served.product.name}/{served.tool.name}"


class _ViewResource(Resource):
    _view: View = PrivateAttr()
    _catalog: Callable[[], Catalog] = PrivateAttr()

    async def read(self) -> str:
        try:
            return build_page(self._view, self._catalog())
        except PluginError as error:
            raise ResourceError(f"The view of {self.name} cannot be built: {error}.") from None
