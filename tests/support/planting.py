"""Plants secrets in the sandbox by the APIs' own field names, so that an undeclared one shows."""

import json

MARKER = "Zq9x"
"""Every planted secret repeats this, so that a fragment of one is found too."""

_OWN_HEADER = "x-partner"
_NAMES = ("Authorization", "cookie", "x-api-key", "verif-hash", "x-shop-signature", "x-hmac", "jwt")
_URLS = (
    "https://user:{}@a.example.test/",
    "https://me@corp.test:{}@a.example.test/",
    "https://{}@a.example.test/",
    "https://a.example.test/?pass={}",
    "https://a.example.test/?page=1&accessToken={}",
)


def plant(world, chance):
    """`chance`, a seeded Random, picks the secret's length, the URL's form and the names."""
    secret = MARKER * chance.choice([2, 8, 60])
    url = chance.choice(_URLS).format(secret)
    named = dict.fromkeys(chance.sample(_NAMES, 3), secret)
    _plant_in_gateway(world.gateway(), secret, url, named)
    _plant_in_outpost(world.outpost(), secret, url, named)


def _plant_in_gateway(store, secret, url, named):
    for source in store.all("sources"):
        auth = {"header_key": _OWN_HEADER, "api_key": secret}
        source["config"] |= {"auth_type": "API_KEY", "auth": auth}
    for destination in store.all("destinations"):
        destination["config"] |= {
            "url": url,
            "auth_type": "BEARER_TOKEN",
            "auth": {"token": secret},
        }
    for connection in store.all("connections"):
        for rule in connection["rules"]:
            if rule["type"] == "filter":
                rule["headers"] = {"$or": [named, {_OWN_HEADER: {"$neq": secret}}]}
    for attempt in store.all("attempts"):
        attempt |= {"requested_url": url, "body": f"No route for {url}"}
    for payload in store.all("payloads"):
        payload["data"]["headers"] |= named | {_OWN_HEADER: secret, "referer": url}
        payload["data"] |= {"query": f"sig={secret}", "parsed_query": {"sig": secret}}
    store.get("transformations", "trs_flatten").update(env={"A": secret}, iv=secret)
    store.get("issue-triggers", "it_failures")["channels"]["discord"] = {"webhook_url": secret}


def _plant_in_outpost(store, secret, url, named):
    for destination in store.destinations.values():
        destination["credentials"] |= {"secret": secret, "previous_secret": secret}
        destination["config"]["custom_headers"] = json.dumps({"x-key": secret})
        destination["delivery_metadata"] = dict(named)
    store.destination("acme", "des_acme_orders")["config"]["url"] = url
    for attempt in store.attempts.values():
        attempt["response_data"] = {"message": f"dial amqp://guest:{secret}/{secret}@mq.test"}
    store.config |= {"PUBLISH_RABBITMQ_SERVER_URL": secret, "OTEL_EXPORTER_OTLP_HEADERS": secret}
