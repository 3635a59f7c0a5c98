"""A prompt for the usual support job."""


def customer_health(tenant: str, since: str = "24h") -> str:
    """Find out why one Outpost customer is not getting their webhooks."""
    return (
        f"Call outpost_investigate tenant with tenant_id={tenant!r} and since={since!r}. For each "
        "destination, tell me whether it is disabled, failing or not subscribed to what the "
        "customer expects, and what it answers. Propose a fix, and change nothing until I agree."
    )
