from importlib.metadata import version

VERSION = version("hookdeck-mcp")
