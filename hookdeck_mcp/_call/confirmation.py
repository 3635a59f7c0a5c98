"""Under --confirm, a change goes ahead only with a person's yes to a question about it.

A call that needs a yes ends with a `Question`. Whoever serves it asks the person, and calls again
with the `Answer`. So thinking time counts against no deadline, and holds up no other edit.
"""

import hashlib
from typing import Any

from hookdeck_mcp import _json
from hookdeck_mcp._call.audit import named_targets
from hookdeck_mcp._call.context import Call
from hookdeck_mcp._call.outcome import Question, Reply
from hookdeck_mcp._call.preview import difference
from hookdeck_mcp._call.undo import obstacle
from hookdeck_mcp._declare.change import Change, Undo
from hookdeck_mcp._errors import RefusalError, quoted
from hookdeck_mcp._table.catalog import Entry

_MAX_LISTED = 5
_DO_NOT_REPEAT = "Do not call again unless the user asks you to."
_REFUSALS: dict[Reply, str] = {
    "declined": f"The user declined this change. {_DO_NOT_REPEAT}",
    "cancelled": "The confirmation was cancelled, by the user or by a client that has nobody to "
    f"ask. {_DO_NOT_REPEAT}",
    "not_true": "The confirmation was accepted, but without confirm set to true, which is the "
    f"only yes. {_DO_NOT_REPEAT}",
    "no_answer": "No answer to the confirmation came. Call again when the user is there.",
    "cannot_ask": "This server asks the user before such a change (--confirm), and this client "
    "cannot be asked: it offers no form elicitation on this connection.",
    "already_used": "This confirmation has been used already. Call again to be asked again.",
}


def needs_confirmation(call: Call, entry: Entry) -> bool:
    level = call.options.confirm
    return level == "all" or (level == "destructive" and entry.action.destructive)


async def open_question(call: Call, entry: Entry, change: Change) -> Question | None:
    """The question to ask first, or None if the call came with a yes to this very change."""
    answer, binding = call.answer, _binding(call, entry, change)
    if answer is None:
        text = call.presentable(await _wording(call, entry, change))
        call.log.confirmation = {"question": text, "answer": None}
        return Question(text, binding)

    asked = answer.question
    call.log.confirmation = {"question": asked and asked.text, "answer": answer.reply}
    if answer.reply != "yes":
        raise RefusalError(_REFUSALS[answer.reply])
    if asked is None or asked.binding != binding:
        raise RefusalError(
            "The user's yes was for another project or record than this call now reaches. Check "
            "the target, and call again to ask again."
        )
    return None


def _binding(call: Call, entry: Entry, change: Change) -> str:
    """What a yes is for. Bodies are left out, since a time such as `1h` moves between calls."""
    project = call.log.project
    facts = [
        project and project.id,
        entry.label,
        change.target.id,
        named_targets(entry, call.log.arguments),
        sorted(call.log.ids_found),
        sorted({write.label for write in change.all_writes}),
    ]
    return hashlib.sha256(_json.encode(facts)).hexdigest()


async def _wording(call: Call, entry: Entry, change: Change) -> str:
    target, project = change.target, call.log.project
    names = [quoted(target.name) if target.name else "", f"({target.id})" if target.id else ""]
    lines = [
        f"Allow {entry.label}?",
        f"Project: {project.label}" if project else "",
        " ".join(filter(None, ["Target:", target.kind, *names])),
        change.summary or entry.action.summary,
    ]
    if paths := difference(change).get("changes"):
        lines.append(f"Changes: {_listed(paths)}")
    dependents = await change.dependents() if change.dependents else {}
    if affected := [
        f"{name.replace('_', ' ')}: {_listed(v)}" for name, v in dependents.items() if v
    ]:
        lines.append(f"Depends on it: {'; '.join(affected)}")

    if irreversible := obstacle(call, entry, change.undo):
        lines.append(f"It cannot be undone. {irreversible.reason}")
    elif isinstance(change.undo, Undo):
        lines.append(f"It can be undone. {change.undo.note}")
    # A line break in someone's text could pass for a line of ours.
    return "\n".join(" ".join(line.split()) for line in lines if line)


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        return str(value.get("name") or value.get("id") or _listed(list(value)))
    if not isinstance(value, list):
        return str(value)[:100]
    shown = ", ".join(_listed(item) for item in value[:_MAX_LISTED])
    rest = len(value) - _MAX_LISTED
    return f"{shown} and {rest} more" if rest > 0 else shown
