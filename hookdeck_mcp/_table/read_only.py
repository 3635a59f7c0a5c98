"""Why a caller is offered no write actions."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOnly:
    """One reason, in the words of help and in those of a refusal."""

    summary: str
    """Follows "read-only:" wherever the mode is stated."""
    refusal: str
    """Follows "it is a write action, and" when one is called."""


BY_SERVER = ReadOnly(
    summary="write actions need the server to be started with --allow-write",
    refusal=(
        "this server is read-only. To allow writes, the user restarts it with --allow-write or "
        "HOOKDECK_MCP_ALLOW_WRITE=true, and without --read-only"
    ),
)
BY_HEADER = ReadOnly(
    summary="this request was sent with X-MCP-Readonly",
    refusal="this request was sent with X-MCP-Readonly",
)


def by_missing_claim(claims: Sequence[str]) -> ReadOnly:
    """For a person whose token has none of the claims that `--write-claim` names."""
    wanted = " or ".join(claims)
    return ReadOnly(
        summary=f"write actions need a sign-in with the claim {wanted}",
        refusal=(
            f"the user's sign-in lacks the claim {wanted}, which this server requires for writes "
            "(--write-claim). They can ask for it at their identity provider, and sign in again"
        ),
    )
