"""Masks secrets on the way out, and checks them on the way in."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from hookdeck_mcp import _json
from hookdeck_mcp._declare.arg import EmptyText
from hookdeck_mcp._declare.paths import Paths, Place
from hookdeck_mcp._errors import RefusalError
from hookdeck_mcp._variables import is_unexpanded

MASK = "[REDACTED]"

_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]+)(?=@)")
_URL_TOKEN = re.compile(
    r"([?&][\w.-]{0,40}?(?:token|secret|key|password|signature|sig|auth|code)=)([^\s&#\"']+)",
    re.IGNORECASE,
)
_NAMED_VALUE = re.compile(r"(?<![\w.-])([\w.-]+)(?:(: ?)[^\r\n]*|(=)[^&\r\n]*)")
_API_MASK = re.compile(r".{0,4}\*{4,}|\*+")
_SHORTEST_SCRUBBED = 4


class Redactor:
    """Masks one result, and notices whether it holds what strangers wrote."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self.saw_untrusted = False

    def redact(self, value: Any, place: Place | None = None) -> Any:
        place = place or self._paths.root
        if value is None or value == "":
            return value
        if place.secret:
            return MASK
        if place.untrusted:
            self.saw_untrusted |= bool(value)
            if not place.may_hold_secret:
                return value
        if isinstance(value, dict):
            return {k: self.redact(item, self._paths.step(place, k)) for k, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact(item, place) for item in value]
        if isinstance(value, str):
            return mask_urls(self._redact_text(value, place) if place.may_hold_secret else value)
        return value if isinstance(value, int | float) else self.redact(_json.plain(value), place)

    def _redact_text(self, text: str, place: Place) -> str:
        """Headers and the like may come as JSON text, as header lines or as a query string."""
        try:
            parsed = _json.loads(text)
        except ValueError:
            parsed = None
        if isinstance(parsed, dict):
            redacted = self.redact(parsed, place)
            return text if redacted == parsed else _json.dumps(redacted)

        def mask(pair: re.Match[str]) -> str:
            secret = self._paths.step(place, pair[1]).secret
            return pair[1] + (pair[2] or pair[3]) + MASK if secret else pair[0]

        return _NAMED_VALUE.sub(mask, text)


def mask_urls(text: str) -> str:
    if "://" not in text:
        return text
    return _URL_TOKEN.sub(rf"\1{MASK}", _URL_PASSWORD.sub(rf"\1{MASK}", text))


def scrub(message: str, secrets: Iterable[str]) -> str:
    """A message without these values, however an API chose to quote them."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SCRUBBED:
            escaped = _json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")
            for form in (secret, *escaped):
                message = message.replace(form, MASK)
    return mask_urls(message)


def secrets_in(paths: Paths, value: Any) -> set[str]:
    found = set()
    for _, text, place in _texts(paths, value, paths.root, ""):
        if place.secret:
            found.add(text)
            # One secret field may be JSON text that holds several, as custom headers do.
            found.update(re.findall(r':\s*"([^"]+)"', text))
        elif "://" in text:
            found.update(
                hit[2] for url in (_URL_PASSWORD, _URL_TOKEN) for hit in url.finditer(text)
            )
    return found


def refuse_masks(paths: Paths, value: Any) -> None:
    """Writing a mask, ours or an API's, would replace the real secret with it."""
    for path, text, place in _texts(paths, value, paths.root, ""):
        masked = MASK in text or (place.secret and _API_MASK.fullmatch(text))
        if masked and (place.secret or not place.untrusted):
            raise RefusalError(
                f"{path} holds a masked value, and writing it would destroy the real one. Nothing "
                "was changed. Leave out what should stay as it is, or give the real value."
            )


def refuse_placeholders(paths: Paths, value: Any) -> None:
    for path, text, place in _texts(paths, value, paths.root, ""):
        if isinstance(text, EmptyText):
            continue
        if place.secret and not place.untrusted and (not text.strip() or is_unexpanded(text)):
            fault = "an unexpanded variable" if text.strip() else "empty"
            raise RefusalError(
                f"{path} is a secret and is {fault}. Nothing was changed. Ask the user for the "
                "real value, or leave it out."
            )


def _texts(paths: Paths, value: Any, place: Place, path: str) -> Iterator[tuple[str, str, Place]]:
    if place.untrusted and not place.secret and not place.may_hold_secret:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _texts(
                paths, item, paths.step(place, key), f"{path}.{key}"[:200].lstrip(".")
            )
    elif isinstance(value, list):
        for item in value:
            yield from _texts(paths, item, place, path)
    elif isinstance(value, str):
        yield path, value, place
