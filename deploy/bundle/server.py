"""What a desktop client runs from the bundle."""

import os
import runpy

# A field that the user left alone arrives empty, or as its own placeholder.
for name, value in list(os.environ.items()):
    if name.startswith("HOOKDECK_") and (not value.strip() or value.startswith("${user_config.")):
        del os.environ[name]

runpy.run_module("hookdeck_mcp", run_name="__main__")
