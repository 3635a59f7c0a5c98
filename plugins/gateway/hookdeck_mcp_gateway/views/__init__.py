"""The pages on which a chat client draws this plugin's investigations and metrics."""

from pathlib import Path

from hookdeck_mcp import View

INVESTIGATE = View(Path(__file__).with_name("investigate.js"))
METRICS = View(Path(__file__).with_name("metrics.js"))
