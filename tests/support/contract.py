"""Holds requests and the sandbox's replies to the OpenAPI documents."""

import json
import re
from functools import cache

import jsonschema
import yaml
from openapi_core import Config, OpenAPI
from openapi_core.exceptions import OpenAPIError
from openapi_core.testing import MockRequest, MockResponse
from openapi_schema_validator import OAS30Validator

from tests.support import corrections
from tests.support.references import reference

UNDOCUMENTED = {
    "": ("/projects", "/cli-auth", "/cli-auth/poll", "/cli-auth/validate", "/publish.*"),
    "/outpost": ("/status", "/config/custom_domain", "/operator-events/.*"),
}
_HOST = "http://api.test"


def _spelled(pattern):
    # The validator asks this about its own keywords' values too, which are not text.
    return lambda _, value: bool(re.fullmatch(pattern, str(value).lower()))


# In a query string every value is text.
_QueryValidator = jsonschema.validators.extend(
    OAS30Validator,
    type_checker=OAS30Validator.TYPE_CHECKER.redefine_many(
        {"integer": _spelled(r"\d+"), "boolean": _spelled("true|false")}
    ),
)


class Contract:
    def __init__(self, document):
        self._components = document["components"]
        self._queries = {}
        for path, operations in document["paths"].items():
            for method in operations.keys() & {"get", "post", "put", "patch", "delete"}:
                operation = operations[method]
                # openapi-core knows no bracket notation and lets unknown parameters pass.
                parameters = operation.get("parameters", [])
                self._queries[method.upper(), path] = _query_schema(parameters)
                operation["parameters"] = [p for p in parameters if p["in"] == "path"]
                operation["security"] = []
        document |= {"servers": [{"url": _HOST}], "security": []}
        self._openapi = OpenAPI.from_dict(document, Config(spec_validator_cls=None))

    def faults(self, received):
        fitting = [
            (path.count("{"), schema)
            for (method, path), schema in self._queries.items()
            if method == received.method
            and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), received.path)
        ]
        if not fitting:
            yield "no such route"
            return
        schema = min(fitting, key=lambda pair: pair[0])[1] | {"components": self._components}
        for error in _QueryValidator(schema).iter_errors(received.query):
            yield f"query {error.json_path}: {error.message[:200]}"

        body = None if received.body is None else json.dumps(received.body).encode()
        request = MockRequest(_HOST, received.method.lower(), received.path, data=body)
        try:
            self._openapi.validate_request(request)
            if received.status < 300:  # The documents' error shape is known to be wrong.
                response = MockResponse(received.reply, status_code=received.status)
                self._openapi.validate_response(request, response)
        except OpenAPIError as error:
            causes = getattr(error.__cause__, "schema_errors", None) or ()
            best = jsonschema.exceptions.best_match(causes)
            detail = f"{best.json_path}: {best.message[-300:]}" if best else str(error)[:300]
            yield f"{type(error).__name__} {detail}"


def _query_schema(parameters):
    """One closed object, in which `filters[topic]` is nested."""
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    for parameter in parameters:
        if parameter["in"] == "query":
            name, _, inner = parameter["name"].rstrip("]").partition("[")
            if inner:
                outer = schema["properties"].setdefault(name, _query_schema([]))
                outer["properties"][inner] = parameter["schema"]
            else:
                schema["properties"][name] = parameter["schema"]
    return schema


@cache
def _contracts():
    gateway = json.loads(reference("specs/gateway-openapi.json"))
    outpost = yaml.load(reference("specs/outpost-openapi.yaml"), yaml.CSafeLoader)
    return {
        "": Contract(corrections.gateway(gateway)),
        "/outpost": Contract(corrections.outpost(outpost)),
    }


def contract_faults(requests):
    distinct = {(r.mount, r.method, r.path, str(r.pairs), str(r.body)): r for r in requests}
    return sorted(
        {
            f"{request.method} {request.path}: {fault}"
            for request in distinct.values()
            if not re.fullmatch("|".join(UNDOCUMENTED[request.mount]), request.path)
            for fault in _contracts()[request.mount].faults(request)
        }
    )
