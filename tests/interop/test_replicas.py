import shutil
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.process import http_server, over_http
from tests.support.references import ROOT
from tests.support.world import until

pytestmark = pytest.mark.interop


@contextmanager
def nginx(folder, *replicas):
    """The documented set-up, with only its ports changed. Yields its URL and its pid file."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    site = (ROOT / "deploy/nginx.conf").read_text().replace("127.0.0.1:8080", address)
    for port, replica in zip((8001, 8002), replicas, strict=True):
        site = site.replace(f"127.0.0.1:{port};", f"{urlsplit(replica.url).netloc};")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {scratch}\n{site} }}"
    )
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            yield f"http://{address}/mcp", folder / "nginx.pid"
        finally:
            process.terminate()


async def test_two_replicas_share_the_calls_and_one_carries_on_alone(loopback, home, era):
    flags = ("--stateless", "--caller-keys", "--allowed-host", "mcp.example.test")

    async def pause_six_times(agent):
        for _ in range(6):
            assert (await agent.data("gateway_connections", "pause", id="web_vip"))["paused_at"]

    async with http_server(*flags) as first, http_server(*flags) as second:
        with nginx(home, first, second) as (url, pid_file):
            await until(pid_file.exists)
            headers = {"Host": "mcp.example.test"}
            key = "sandbox_project_key_tm_prod"
            async with over_http(url, key, mode=era, headers=headers) as agent:
                await pause_six_times(agent)
                served = [replica.log.count('"pause"') for replica in (first, second)]
                first.process.terminate()
                await until(lambda: first.process.poll() is not None)
                await pause_six_times(agent)

        assert min(served) > 0
        assert second.log.count('"pause"') == served[1] + 6
