"""Ratios against the official server and a bare FastMCP server. See docs/performance.md."""
