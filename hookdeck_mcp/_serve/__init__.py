"""MCP over stdio and HTTP. Only this package and `testing` import FastMCP."""
