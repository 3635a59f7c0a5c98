"""Random calls that edit the demo's Gateway project. Many are invalid for the record as it is."""

_FILTER_PARTS = (None, {}, {"a": 1}, {"a": True}, {"a": None}, {"n": {"$gte": 0}})
_GROUPS = {"key": "body.customer", "rate": 5, "rate_period": "second"}
_OVERRIDE = {"rate": 9, "rate_period": "hour"}

_RULE_FIELDS = {
    "retry": {
        "interval": (None, 0, 1000),
        "count": (None, 0, 5),
        "response_status_codes": (None, ["500-599"], [">=300", "!410"]),
    },
    "filter": {"body": _FILTER_PARTS, "headers": _FILTER_PARTS, "path": (None, "", "/a")},
    "delay": {},
    "deduplicate": {"include_fields": ([], ["body.id"]), "exclude_fields": (["headers"],)},
    "transform": {},
}
_RULE_NEEDS = {
    "retry": {"strategy": ("linear", "exponential")},
    "delay": {"delay": (0, 500)},
    "deduplicate": {"window": (1000, 60_000)},
    "transform": {"transformation_id": ("trs_flatten", "trs_legacy")},
}
_RULE_PATHS = (
    *("rules", "rules.0", "rules.1", "rules.2", "rules.retry", "rules.filter", "rules.delay"),
    *("rules.retry.count", "rules.retry.interval", "rules.filter.body", "rules.filter.body.a"),
)
_LABELS = {"name": ("one", "two", "three"), "description": ("first", "second")}
_DESTINATION_CONFIG = {
    "url": ("https://a.example.test", "https://b.example.test/hooks"),
    "http_method": ("PUT", "POST"),
    "path_forwarding_disabled": (True, False),
    "delivery_timeout": (5, 60),
    "delivery_policy": (
        {"rate": 3, "period": "second"},
        {"rate": 7},
        {"groups": _GROUPS},
        {"groups": _GROUPS | {"overrides": {"a": _OVERRIDE, "a.b": _OVERRIDE}}},
    ),
}
_DESTINATION_PATHS = (
    *("description", "config.http_method", "config.path_forwarding_disabled", "config.auth"),
    *("config.delivery_policy", "config.delivery_policy.rate", "config.delivery_policy.groups"),
    "config.delivery_policy.groups.overrides.a.b",
)
_DESTINATION_SWAPS = (
    {"type": "CLI", "config": {"path": "/hooks"}},
    {"type": "MOCK_API"},
    {"type": "HTTP", "config": {"url": "https://c.example.test"}},
    {"config": {"auth_type": "HOOKDECK_SIGNATURE"}},
    {"config": {"auth_type": "BEARER_TOKEN", "auth": {"token": "another-token"}}},
)
_SOURCE_CONFIG = {
    "allowed_http_methods": (["POST"], ["GET", "QUERY"]),
    "custom_response": ({"content_type": "text", "body": ""}, {"body": "ok"}),
}
_SOURCE_SWAPS = (
    {"type": "HTTP"},
    {"type": "GITLAB", "config": {"auth": {"api_key": "a-new-key"}}},
    {"config": {"auth_type": "BASIC_AUTH", "auth": {"username": "someone", "password": ""}}},
)
_CHANNELS = {
    "email": ({}, {"member_emails": None}, {"member_emails": []}, {"member_emails": ["a@b.test"]}),
    "slack": ({"channel_name": "#a"}, {"channel_name": "#b"}),
    "discord": ({"channel_name": "a", "channel_id": "1", "webhook_url": "https://d.test/x"},),
    "pagerduty": ({},),
}
_TRIGGER_CONFIGS = {"strategy": ("first_attempt",), "connections": ("or*", ["web_vip"], "*")}


def random_edit(random):
    """A tool, and the arguments of one of its writes. No record is deleted."""
    make = random.choice((_rules, _rules, _destination, _source, _code, _trigger, _switch, _create))
    tool, arguments = make(random)
    return f"gateway_{tool}", {"action": "update"} | arguments


def _some(random, choices, chance=0.4):
    chosen = [name for name in choices if random.random() < chance]
    return {name: random.choice(choices[name]) for name in chosen}


def _clear(random, paths):
    return {"clear": random.sample(paths, random.choice((0, 0, 0, 1, 1, 2)))}


def _rule(random):
    type = random.choice(list(_RULE_FIELDS))
    placement = _some(random, {"index": range(5), "position": range(4)}, 0.25)
    needs = _some(random, _RULE_NEEDS.get(type, {}), 0.9)
    return {"type": type} | needs | _some(random, _RULE_FIELDS[type]) | placement


def _rules(random):
    rules = [_rule(random) for _ in range(random.randint(0, 3))]
    fields = _some(random, _LABELS, 0.15) | _clear(random, (*_RULE_PATHS, "name", "description"))
    return "connections", {"id": "web_orders", "rules": rules} | fields


def _destination(random):
    id = random.choice(("des_orders", "des_ledger"))
    if random.random() < 0.3:
        return "destinations", {"id": id} | random.choice(_DESTINATION_SWAPS)
    config = {"config": _some(random, _DESTINATION_CONFIG, 0.3)}
    if random.random() < 0.2:
        return "destinations", {"action": "upsert", "name": "ledger"} | config
    fields = _some(random, _LABELS, 0.15) | _clear(random, _DESTINATION_PATHS)
    return "destinations", {"id": id} | config | fields


def _source(random):
    id = random.choice(("src_stripe", "src_helpdesk"))
    if random.random() < 0.3:
        return "sources", {"id": id} | random.choice(_SOURCE_SWAPS)
    clear = _clear(random, ("description", "config.custom_response", "config.allowed_http_methods"))
    config = _some(random, _SOURCE_CONFIG)
    return "sources", {"id": id, "config": config} | _some(random, _LABELS, 0.2) | clear


def _code(random):
    lines = [random.choice(("a = 1;", "b = 2;", "// note")) for _ in range(3)]
    long_code = "x += 1;\n" * 150 + "\n".join(lines) + "\nx += 1;" * 150
    choices = {
        "name": _LABELS["name"],
        "code": ("return 1;", long_code),
        "env": ({"A": "secret-a"}, {"A.B": "secret-b"}),
    }
    return "transformations", {"id": "trs_flatten"} | _some(random, choices, 0.5)


def _trigger(random):
    paths = ("name", "channels.email", "channels.slack", "channels.email.member_emails")
    parts = {"channels": _some(random, _CHANNELS), "configs": _some(random, _TRIGGER_CONFIGS)}
    return "issue_triggers", {"id": "it_failures"} | parts | _clear(random, paths)


def _switch(random):
    tool, id = random.choice(
        (
            *(("connections", "web_vip"), ("connections", "web_archive")),
            *(("sources", "src_shopify"), ("destinations", "des_vip")),
            ("issue_triggers", "it_failures"),
        )
    )
    actions = ("enable", "disable", *(("pause", "unpause") if tool == "connections" else ()))
    return tool, {"action": random.choice(actions), "id": id}


def _create(random):
    name = f"new{random.randrange(10**6)}"
    source = random.choice(({"source_id": "src_stripe"}, {"source": {"name": name}}))
    destination = {"name": name, "type": "MOCK_API", "config": {"http_method": "PUT"}}
    rules = [{"type": "transform", "transformation": {"name": name, "code": "1"}}]
    arguments = {"name": name, "destination": destination, "rules": rules} | source
    return "connections", {"action": random.choice(("create", "upsert"))} | arguments
