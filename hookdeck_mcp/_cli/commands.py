"""The commands that print and exit. Rich styles a terminal and leaves a pipe plain."""

import sys
import webbrowser
from collections.abc import Sequence
from contextlib import aclosing

from rich.console import Console
from rich.text import Text

from hookdeck_mcp import _json
from hookdeck_mcp._account.caller import Caller
from hookdeck_mcp._call.outcome import Failure
from hookdeck_mcp._cli.asking import call_at_terminal
from hookdeck_mcp._cli.clients import CLIENTS, launch_command, variables_needed
from hookdeck_mcp._cli.doctor import examine
from hookdeck_mcp._declare.tool import Action, SingleTool
from hookdeck_mcp._errors import ActionError, SetupError, quoted
from hookdeck_mcp._options import Options
from hookdeck_mcp._runtime import Runtime
from hookdeck_mcp._table.descriptions import mode


async def run_command(name: str, words: Sequence[str], options: Options) -> None:
    console = Console(soft_wrap=True, highlight=False, markup=False, emoji=False)
    if words and name not in ("call", "config"):
        raise SetupError(f"{name} takes no argument {quoted(words[0])}.")
    async with aclosing(Runtime(options)) as runtime:
        match name:
            case "tools":
                _tools(console, runtime)
            case "call":
                await _call(console, runtime, words)
            case "login":
                await _login(console, runtime)
            case "doctor":
                await _doctor(console, runtime)
            case "config":
                _config(runtime, words)


def _tools(console: Console, runtime: Runtime) -> None:
    tools = runtime.catalog.tools
    width = max(map(len, tools), default=0) + 2
    for served in tools.values():
        actions = [] if isinstance(served.tool, SingleTool) else served.actions
        name = Text(served.name.ljust(width) if actions else served.name, "bold")
        console.print(Text.assemble(name, Text(", ").join(map(_styled, actions))))
    legend = " A ! marks a destructive action." * runtime.options.allow_write
    console.print(f"\n{len(tools)} tools, {mode(runtime.catalog)}{legend}", style="dim")


def _styled(action: Action) -> Text:
    if action.destructive:
        return Text(f"{action.name}!", "red")
    return Text(action.name, "yellow" if action.write or action.changes else "")


async def _call(console: Console, runtime: Runtime, words: Sequence[str]) -> None:
    usage = "For example: hookdeck-mcp call gateway_events action=list status=FAILED"
    if not words:
        raise SetupError(f"call needs a tool. {usage}")
    # Values stay text: the argument check converts them, as it does for a model's.
    arguments: dict[str, str] = {}
    for number, word in enumerate(words[1:], start=1):
        key, equals, value = word.partition("=")
        if not equals:
            raise SetupError(f"Argument {number} after the tool is not key=value. {usage}")
        if arguments.setdefault(key, value) != value:
            raise SetupError(
                f"{quoted(key)} is given twice. Put several values in one, with commas."
            )
    if words[0] == "hookdeck_login" and not runtime.options.demo:
        raise SetupError(
            "A sign-in outlasts one call. Run hookdeck-mcp login, or doctor to check it."
        )
    outcome = await call_at_terminal(runtime, words[0], arguments)
    if isinstance(outcome, Failure):
        raise ActionError(outcome.message)
    text = _json.dumps(outcome.envelope())
    if console.is_terminal:
        console.print_json(text)
    else:
        sys.stdout.buffer.write(f"{text}\n".encode())


async def _login(console: Console, runtime: Runtime) -> None:
    if runtime.options.demo:
        raise SetupError("--demo needs no sign-in.")
    login = runtime.account.login
    url = await login.start(runtime.begin(Caller()).sender, session=None)
    console.print(f"Open this address to sign in:\n\n  {url}\n\nWaiting for the browser...")
    if console.is_terminal and url.startswith("https://"):
        webbrowser.open(url)
    await login.wait()
    if problem := login.take_problem():
        raise ActionError(problem)
    credential = runtime.account.credential(Caller())
    console.print(f"Signed in to {credential.project_id}. Saved in {credential.source}.")
    if runtime.options.api_key is not None:
        console.print("HOOKDECK_API_KEY is set, and wins until you unset it.", style="yellow")


async def _doctor(console: Console, runtime: Runtime) -> None:
    checks = [check async for check in examine(runtime)]
    for check in checks:
        verdict = ("ok    ", "green") if check.passed else ("FAIL  ", "bold red")
        console.print(Text.assemble(verdict, (check.subject.ljust(9) + " ", "bold"), check.finding))
    if not all(check.passed for check in checks):
        raise ActionError("Some checks failed.")


def _config(runtime: Runtime, words: Sequence[str]) -> None:
    options = runtime.options
    if len(words) != 1 or words[0].lower() not in CLIENTS:
        raise SetupError(f"config needs one of: {', '.join(CLIENTS)}.")
    if options.http:
        raise SetupError("config prints set-up for stdio. For --http, give the client the URL.")
    client = CLIENTS[words[0].lower()]
    # Only the set-up goes to stdout, so that it can be redirected into a file.
    print(client.where, file=sys.stderr)
    print(client.render(*launch_command(options)), flush=True)
    if not options.demo:
        names = variables_needed(runtime.products, options)
        login = " hookdeck-mcp login can replace HOOKDECK_API_KEY." * ("HOOKDECK_API_KEY" in names)
        if names:
            print(f"Then add {', '.join(names)} {client.variables}.{login}", file=sys.stderr)
