"""Every way in which the contract tests depart from the published OpenAPI documents."""


def gateway(document):
    schemas = document["components"]["schemas"]
    _to_2026_09_01(schemas)
    for schema in _objects(document):
        # Alternatives overlap ({} is a config of every type), so "exactly one" never holds.
        if "oneOf" in schema:
            schema["anyOf"] = schema.pop("oneOf")
        # Free-form objects, such as payloads, are published as having no keys at all.
        if schema.get("properties") == {} and schema.get("additionalProperties") is False:
            del schema["additionalProperties"]
        _admit_null(schema)
    # An accepted request has no cause, and a delivered event no error.
    for name in ("RequestRejectionCause", "AttemptErrorCodes"):
        schemas[name]["nullable"] = True
        _admit_null(schemas[name])
    # The live API records duplicates too.
    schemas["IgnoredEventCause"]["enum"].append("DUPLICATE")
    duplicate = _closed({"duplicate_of_request_id": {"type": "string"}})
    schemas["IgnoredEvent"]["properties"]["meta"]["anyOf"].append(duplicate)
    return document


def outpost(document):
    schemas = document["components"]["schemas"]
    # An event with its data is a valid summary too.
    event = schemas["Attempt"]["properties"]["event"]
    event["anyOf"] = event.pop("oneOf")
    # The server gives `manual` as a boolean and `attempt_number` as a number.
    schemas["MetricsDataPoint"]["properties"]["dimensions"]["additionalProperties"] = {}
    # A null restores a setting's default.
    for setting in schemas["ManagedConfig"]["properties"].values():
        setting["nullable"] = True
    # It says 3.1, but marks what may be null as 3.0 does.
    for schema in _objects(document):
        if schema.pop("nullable", False) and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
    return document


def _to_2026_09_01(schemas):
    """The document describes 2025-07-01. These are the differences of the version that we call."""
    # It has the new form of a rate limit already, for backpressure issues.
    policy = {"$ref": "#/components/schemas/DestinationDeliveryPolicy"}
    schemas["DestinationDeliveryPolicyGroups"]["required"] = ["key", "rate", "rate_period"]
    for type in ("HTTP", "MOCK_API"):
        fields = schemas[f"DestinationTypeConfig{type}"]["properties"]
        for old in ("rate_limit", "rate_limit_period", "delivery_groups"):
            del fields[old]
        fields["delivery_policy"] = policy
    timeout = {"type": "integer", "minimum": 1, "maximum": 900, "nullable": True}
    for type in ("HTTP", "CLI", "MOCK_API"):
        schemas[f"DestinationTypeConfig{type}"]["properties"]["delivery_timeout"] = timeout

    schemas["SourceAllowedHTTPMethod"]["items"]["enum"].append("QUERY")
    members = {"type": "array", "items": {"type": "string"}, "nullable": True}
    schemas["IssueTriggerEmailChannel"]["properties"]["member_emails"] = members


def _closed(fields):
    return {"type": "object", "nullable": True, "properties": fields, "additionalProperties": False}


def _admit_null(schema):
    """By the letter of 3.0, `nullable` does not extend an enum or alternatives."""
    if schema.get("nullable") is True:
        if "enum" in schema and None not in schema["enum"]:
            schema["enum"].append(None)
        if "anyOf" in schema:
            schema["anyOf"].append({"type": "string", "nullable": True, "enum": [None]})


def _objects(value):
    children = list(value.values()) if isinstance(value, dict) else value
    for child in children if isinstance(children, list) else ():
        yield from _objects(child)
    if isinstance(value, dict):
        yield value
