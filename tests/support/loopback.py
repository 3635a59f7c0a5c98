"""An ASGI app, usually the sandbox, on a loopback port."""

import socket
import threading

import uvicorn

from hookdeck_mcp.sandbox import Sandbox


class Served:
    def __init__(self, app=None):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.app = app

    def __enter__(self):
        config = uvicorn.Config(
            self.app, log_level="critical", lifespan="off", ws="none", interface="asgi3"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self._listener.close()


class Loopback(Served):
    def __init__(self, plugins):
        super().__init__()
        self.app = self.sandbox = Sandbox(plugins, self.url)
        self.variables = {
            "HOOKDECK_API_BASE": self.url,
            "HOOKDECK_OUTPOST_API_BASE": f"{self.url}/outpost",
            "HOOKDECK_PUBLISH_API_BASE": self.url,
        }
