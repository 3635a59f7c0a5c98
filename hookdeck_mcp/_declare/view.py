"""A page on which a chat client draws a tool's results."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class View:
    """An MCP App that draws a tool's text result. docs/views.md says how to write its script.

    `Tool("tickets", "Support tickets.", view=View(Path(__file__).with_name("tickets.js")))`
    """

    script: Path
    """A JavaScript module. It is not read until a client asks for the page."""
