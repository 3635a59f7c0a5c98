"""Joins JavaScript modules into one script, because a view may load nothing from outside itself.

It takes only `import { a, b } from "...";`, `export function` and `export const`. That keeps the
sources ordinary modules, which a linter understands, and spares plugins a build step.
"""

import re
from pathlib import Path

from hookdeck_mcp._errors import PluginError

KIT = Path(__file__).with_name("kit")

_KIT_PREFIX = "hookdeck-mcp/"
_IMPORT = re.compile(r'^import (?P<names>\{[\w\s,]*\}) from "(?P<source>[^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const) (\w+))", re.MULTILINE)
_OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


class Modules:
    """A module and all that it imports, each after those that it needs."""

    def __init__(self, entry: Path) -> None:
        self.paths: list[Path] = []
        self._scopes: list[str] = []
        self._add(entry.resolve(), importers=())

    @property
    def script(self) -> str:
        return "\n".join(["const modules = [];", *self._scopes])

    def _add(self, path: Path, importers: tuple[Path, ...]) -> int:
        """Returns the module's position in the script's `modules`."""
        if path in self.paths:
            return self.paths.index(path)
        if path in importers:
            raise PluginError(f"{path.name} and {importers[-1].name} import each other")
        if not path.is_file():
            raise PluginError(f"the script {path.name} does not exist; is it in the package?")

        def link(statement: re.Match[str]) -> str:
            position = self._add(_resolve(statement["source"], path), (*importers, path))
            names = re.sub(r"\s+as\s+", ": ", statement["names"])
            return f"const {names} = modules[{position}];"

        source = _IMPORT.sub(link, path.read_text(encoding="utf-8"))
        exported = ", ".join(_EXPORT.findall(source))
        source = _EXPORT.sub("", source)
        if other := _OTHER_FORM.search(source):
            raise PluginError(
                f"{path.name} has `{other[0]}`, but a view takes only "
                '`import { a } from "...";`, `export function` and `export const`'
            )
        self._scopes.append(f"// {path.name}\n{{\n{source}\nmodules.push({{ {exported} }});\n}}")
        self.paths.append(path)
        return len(self.paths) - 1


def _resolve(source: str, importer: Path) -> Path:
    if source.startswith(_KIT_PREFIX):
        return (KIT / source.removeprefix(_KIT_PREFIX)).resolve()
    if source.startswith(("./", "../")):
        return (importer.parent / source).resolve()
    raise PluginError(
        f"{importer.name} imports {source}, but a view can import only its own files (./name.js) "
        f"and the core's ({_KIT_PREFIX}name.js)"
    )
