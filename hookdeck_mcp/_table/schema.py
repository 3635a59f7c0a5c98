"""Derives what `tools/list` says about a tool from its visible actions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hookdeck_mcp._declare.shape import Shape
from hookdeck_mcp._declare.tool import Action, SingleTool, Tool
from hookdeck_mcp._errors import PluginError
from hookdeck_mcp._json import Json


def description(tool: Tool, actions: Sequence[Action]) -> str:
    if isinstance(tool, SingleTool):
        return tool.description
    lines = [tool.description]
    for action in actions:
        required = ", ".join(name for name, shape in action.parameters.items() if shape.required)
        lines.append(f"- {action.name}{f'({required})' if required else ''}: {action.summary}")
    return "\n".join(lines)


def input_schema(tool: Tool, actions: Sequence[Action]) -> Json:
    """One flat object with the arguments of all the actions."""
    uses: dict[str, dict[str, Shape]] = defaultdict(dict)
    rare: dict[str, None] = {}
    for action in actions:
        for name, shape in action.parameters.items():
            if shape.arg.rare:
                rare[name] = None
            else:
                uses[name][action.name] = shape
    properties = {name: _property(name, shapes, len(actions)) for name, shapes in uses.items()}
    if rare:
        if "filters" in properties:
            raise PluginError("rare arguments are published as filters; rename your filters")
        properties["filters"] = {"type": "object", "description": f"More: {', '.join(rare)}."}
    if isinstance(tool, SingleTool):
        return {"type": "object", "properties": properties}
    choice = {"type": "string", "enum": [action.name for action in actions]}
    return {"type": "object", "properties": {"action": choice} | properties, "required": ["action"]}


def explanation(shape: Shape, *, with_choices: bool = True) -> str:
    """An argument in words."""
    choices = (shape.item or shape).choices if with_choices else ()
    parts = [
        shape.arg.doc,
        "|".join(map(str, choices)),
        "" if shape.default is None or shape.default is False else f"Default {shape.default}.",
    ]
    return " ".join(filter(None, parts))


def _property(name: str, uses: Mapping[str, Shape], action_count: int) -> Json:
    shapes = list(uses.values())
    if len({_signature(shape) for shape in shapes}) > 1:
        types = ", ".join(f"{_signature(shape)} in {action}" for action, shape in uses.items())
        raise PluginError(f"the argument {name} has two JSON types ({types}); give it one")
    schema = _typed(shapes)
    enumerated = "enum" in schema.get("items", schema)
    takers: dict[str, list[str]] = defaultdict(list)
    for action, shape in uses.items():
        takers[explanation(shape, with_choices=not enumerated)].append(action)
    # The tool's description already names each action's required arguments.
    obvious = len(uses) == action_count or all(shape.required for shape in shapes)
    text = " ".join(
        words if obvious and len(takers) == 1 else f"[{','.join(actions)}] {words}".strip()
        for words, actions in takers.items()
        if words or not all(uses[action].required for action in actions)
    )
    return schema | {"description": text} if text else schema


def _signature(shape: Shape) -> str:
    if shape.json_type == "array" and shape.item:
        return f"array of {shape.item.json_type}"
    return shape.json_type


def _typed(shapes: Sequence[Shape]) -> Json:
    """A schema that admits what any of the shapes does."""
    schema: Json = {"type": shapes[0].json_type}
    if schema["type"] == "array":
        items = [shape.item for shape in shapes if shape.item]
        schema["items"] = _typed(items) if items else {}
    elif schema["type"] == "string" and len({shape.choices for shape in shapes}) == 1:
        # Where the actions' choices differ, the description says which takes which.
        schema |= {"enum": list(shapes[0].choices)} if shapes[0].choices else {}
    for keyword, bound, widest in (("minimum", "ge", min), ("maximum", "le", max)):
        bounds = [[getattr(c, bound) for c in s.constraints if hasattr(c, bound)] for s in shapes]
        if all(bounds):
            schema[keyword] = widest(found[-1] for found in bounds)
    return schema
