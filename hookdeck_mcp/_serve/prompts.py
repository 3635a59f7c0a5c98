"""A plugin's prompt functions as MCP prompts."""

import inspect
from collections.abc import Callable

from fastmcp.exceptions import PromptError
from fastmcp.prompts import Prompt, PromptArgument
from pydantic import PrivateAttr

from hookdeck_mcp._json import Json


class TextPrompt(Prompt):
    """FastMCP's own function prompts load a docstring parser, which slows every start."""

    _function: Callable[..., str] = PrivateAttr()
    _reword: Callable[[str], str] = PrivateAttr()

    @classmethod
    def of(cls, name: str, function: Callable[..., str], reword: Callable[[str], str]) -> Prompt:
        arguments = [
            PromptArgument(name=parameter.name, required=parameter.default is parameter.empty)
            for parameter in inspect.signature(function).parameters.values()
        ]
        prompt = cls(name=name, description=inspect.getdoc(function), arguments=arguments)
        prompt._function, prompt._reword = function, reword
        return prompt

    async def render(self, arguments: Json | None = None) -> str:
        filled = {name: value for name, value in (arguments or {}).items() if value}
        try:
            inspect.signature(self._function).bind(**filled)
        except TypeError as error:
            raise PromptError(f"{self.name}: {error}.") from None
        return self._reword(self._function(**filled))
