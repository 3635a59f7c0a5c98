"""Checks a set-up the way that a real call would use it."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from hookdeck_mcp._account.caller import Caller
from hookdeck_mcp._account.credentials import SignedOutError
from hookdeck_mcp._account.listing import names
from hookdeck_mcp._account.projects import Project
from hookdeck_mcp._call.outcome import Failure
from hookdeck_mcp._declare.plugin import OwnHost
from hookdeck_mcp._errors import ActionError, SetupError
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._serve.issuer import IssuerError, fetch_keys
from hookdeck_mcp._serve.setup import check_setup
from hookdeck_mcp._table.catalog import Entry
from hookdeck_mcp._table.descriptions import mode
from hookdeck_mcp._table.product import Product
from hookdeck_mcp._version import VERSION

_READS_TO_TRY = 3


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
    if runtime.options.http:
        async for check in _http(runtime.options):
            yield check

    for product in runtime.products:
        if isinstance(product.host, OwnHost):
            key = f"the key from {product.host.key_source}" if product.host.key else "no key"
            yield await _probe(runtime, product, f"{product.host.url_source} answers, with {key}")
    hosted = [product for product in runtime.products if product.on_hookdeck]
    if runtime.options.caller_keys:
        yield Check("key", "each caller's own, so there is none to try here")
    elif hosted:
        async for check in _hookdeck(runtime, hosted):
            yield check


async def _http(options: Options) -> AsyncIterator[Check]:
    try:
        check_setup(options)
    except SetupError as error:
        yield Check("access", str(error), passed=False)
        return
    if options.oauth_issuer is None:
        return
    try:
        keys = await fetch_keys(options.oauth_issuer)
    except IssuerError as error:
        yield Check("issuer", str(error), passed=False)
    else:
        yield Check("issuer", f"{options.oauth_issuer} answers. Signing keys: {len(keys)}")
        yield Check("audience", f"its tokens must be JWTs for {options.audience}")


async def _hookdeck(runtime: Runtime, products: list[Product]) -> AsyncIterator[Check]:
    call = runtime.begin(Caller())
    try:
        credential = runtime.account.credential(call.caller)
    except ActionError as error:
        # Whoever runs a product on their own host may have no Hookdeck account at all.
        if isinstance(error, SignedOutError) and len(products) < len(runtime.products):
            needing = " and ".join(product.name for product in products)
            yield Check("key", f"none for Hookdeck, which only the {needing} tools need")
        else:
            yield Check("key", str(error), passed=False)
        return
    yield Check("key", f"from {credential.source}")

    try:
        if runtime.options.allowed_projects:
            listing = await runtime.account.directory.listing(call.sender, credential)
            yield Check("allowed", names(listing.projects))
            for sentence in listing.unusable:
                yield Check("allowed", sentence, passed=False)
        project = await runtime.account.project(call.caller, call.sender, credential)
    except ActionError as error:
        yield Check("project", str(error), passed=False)
        return
    yield Check("project", f"{project.label}, {project.type}" if project else "unknown to this key")

    for product in _products_for(project, products):
        yield await _probe(runtime, product, "the API answers")


def _products_for(project: Project | None, products: list[Product]) -> list[Product]:
    """Those that work on the project. If none is known to, the first, whose answer says more."""
    if project is None or project.kind is None:
        return products[:1]
    fitting = [p for p in products if p.plugin.project_type in (None, project.kind)]
    return fitting or products[:1]


async def _probe(runtime: Runtime, product: Product, success: str) -> Check:
    """Make a few reads that need no argument. A key or a deployment may lack any one of them."""
    reads = [entry for entry in runtime.catalog.entries.values() if _can_probe(entry, product)]
    if not reads:
        return Check(product.name, "not tried: it offers no read without arguments")
    # Lists first, as they take one request and an investigation takes many.
    reads.sort(key=lambda entry: (entry.action.name != "list", entry.label))
    problems = []
    for entry in reads[:_READS_TO_TRY]:
        outcome = await runtime.call(entry.served_as, entry.call({})["arguments"], Caller())
        if not isinstance(outcome, Failure):
            return Check(product.name, f"{success} ({entry.label})")
        problems.append(outcome.message)
    return Check(product.name, problems[0], passed=False)


def _can_probe(entry: Entry, product: Product) -> bool:
    if entry.product is not product or entry.builtin or entry.withheld:
        return False
    action = entry.action
    needs_arguments = any(shape.required for shape in action.parameters.values())
    return not (action.write or action.changes or needs_arguments)
