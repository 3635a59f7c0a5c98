"""Checks a set-up the way that a real call would use it."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from hookdeck_mcp._account.caller import Caller
from hookdeck_mcp._account.credentials import SignedOutError
from hookdeck_mcp._call.outcome import Failure
from hookdeck_mcp._declare.plugin import OwnHost
from hookdeck_mcp._errors import ActionError
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._table.descriptions import mode
from hookdeck_mcp._table.product import Product
from hookdeck_mcp._version import VERSION


class Check(NamedTuple):
    subject: str
    finding: str
    passed: bool = True


async def examine(runtime: Runtime) -> AsyncIterator[Check]:
    yield Check("version", VERSION)
    yield Check("mode", mode(runtime.catalog))
    yield Check("plugins", ", ".join(product.name for product in runtime.products))
    for problem in runtime.problems:
        yield Check("start-up", problem, passed=False)

    for product in runtime.products:
        if isinstance(product.host, OwnHost):
            key = f"the key from {product.host.key_source}" if product.host.key else "no key"
            yield await _probe(runtime, product, f"{product.host.url_source} answers, with {key}")
    if hosted := [product for product in runtime.products if product.on_hookdeck]:
        async for check in _hookdeck(runtime, hosted):
            yield check


async def _hookdeck(runtime: Runtime, products: list[Product]) -> AsyncIterator[Check]:
    call, subject = runtime.begin(Caller()), "key"
    try:
        credential = runtime.account.credential(call.caller)
        yield Check(subject, f"from {credential.source}")
        subject = "project"
        project = await runtime.account.project(call.caller, call.sender, credential)
    except ActionError as error:
        # Whoever runs a product on their own host may have no Hookdeck account at all.
        if isinstance(error, SignedOutError) and len(products) < len(runtime.products):
            names = " and ".join(product.name for product in products)
            yield Check(subject, f"none for Hookdeck, which only the {names} tools need")
        else:
            yield Check(subject, str(error), passed=False)
        return
    kind = project and project.kind
    yield Check(subject, f"{project.label}, {project.type}" if project else "unknown to this key")
    fitting = [p for p in products if not kind or p.plugin.project_type in (None, kind)]
    for product in fitting if kind and fitting else products[:1]:
        yield await _probe(runtime, product, "the API answers")


async def _probe(runtime: Runtime, product: Product, success: str) -> Check:
    """Make the product's first read that needs no argument."""
    for entry in runtime.catalog.entries.values():
        action = entry.action
        needs_arguments = any(shape.required for shape in action.parameters.values())
        harmless = not (action.write or action.changes or needs_arguments or entry.withheld)
        if entry.product is product and harmless and not entry.builtin:
            outcome = await runtime.call(entry.served_as, {"action": action.name}, Caller())
            if isinstance(outcome, Failure):
                return Check(product.name, outcome.message, passed=False)
            return Check(product.name, f"{success} ({entry.label})")
    return Check(product.name, "not tried: it offers no read without arguments")
