"""Makes a call from the command line, and asks at the terminal where --confirm requires it."""

import sys

from hookdeck_mcp._account.caller import Caller
from hookdeck_mcp._call.outcome import Answer, Failure, Question, Reply, Success
from hookdeck_mcp._json import Json
from hookdeck_mcp._runtime import Runtime


async def call_at_terminal(runtime: Runtime, tool: str, arguments: Json) -> Success | Failure:
    # A pipe can say yes without anyone having read the question.
    answer = None if sys.stdin and sys.stdin.isatty() else Answer("cannot_ask")
    outcome = await runtime.call(tool, arguments, Caller(), answer)
    while isinstance(outcome, Question):
        outcome = await runtime.call(tool, arguments, Caller(), Answer(_ask(outcome), outcome))
    return outcome


def _ask(question: Question) -> Reply:
    print(f"{question.text}\nGo ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        return "no_answer"
    return "yes" if line.strip().lower() in ("y", "yes") else "declined"
