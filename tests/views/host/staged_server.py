"""The demo on stdio with --split-tools, plus markup in strangers' text and a project that errs."""

import httpx

from hookdeck_mcp._serve.server import build_server
from hookdeck_mcp.testing._agent import runtime_for
from hookdeck_mcp_gateway import plugin as gateway
from hookdeck_mcp_outpost import plugin as outpost

MARKUP = (
    "</script><script>document.title='ran'</script>"
    "<img src=http://127.0.0.1:9/ onerror=document.title='ran'>"
)

runtime = runtime_for((gateway, outpost), None, None, {"allow_write": True, "split_tools": True})
sandbox = runtime.sandbox
sandbox.platform.add_project(id="tm_flaky", name="flaky", type="event_gateway")

store = sandbox.imitations["gateway"].store()
for attempt in store.all("attempts"):
    if attempt["status"] == "FAILED":
        attempt["body"] = MARKUP


async def refuse_flaky_issues(request):
    if request.path == "/issues" and sandbox.platform.project_of(request) == "tm_flaky":
        return httpx.Response(403, json={"message": "Planted fault"})
    return None


sandbox.intercept = refuse_flaky_issues
build_server(runtime).run(show_banner=False, log_level="WARNING")
