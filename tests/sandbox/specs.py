"""GitHub's official descriptions of its APIs."""

import gzip
import json
import re
from functools import cache

import graphql
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tests.support.shared_data import shared_file


def _as_json_schema(node):
    # The description would have an installation's account be a user and an enterprise at once.
    if isinstance(node.get("allOf"), list) and {"$ref": "#/components/schemas/enterprise"} in node["allOf"]:
        node["anyOf"] = node.pop("allOf")
    if node.get("nullable") is True:
        del node["nullable"]
        return {"anyOf": [node, {"type": "null"}]}
    return node


@cache
def _load(name):
    return json.loads(
        gzip.decompress(shared_file(f"github/{name}.json.gz").read_bytes()), object_hook=_as_json_schema
    )


@cache
def graphql_schema():
    introspection = _load("graphql-schema")
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


def _faults(spec, schema, value):
    validator = Draft202012Validator({"components": spec["components"], **schema})
    causes = (best_match([error]) for error in validator.iter_errors(value))
    return [f"{cause.json_path}: {cause.message[-200:]}" for cause in causes]


def rest_operation(method, path):
    return _load("rest-openapi")["paths"][re.sub(r":[^}]*", "", path)][method.lower()]


def reply_faults(method, path, status, value):
    """What is wrong with a reply from the route whose path is this template."""
    spec, response = _load("rest-openapi"), rest_operation(method, path)["responses"][str(status)]
    if "$ref" in response:
        response = spec["components"]["responses"][response["$ref"].rpartition("/")[2]]
    return _faults(spec, response["content"]["application/json"]["schema"], value)


def webhook_faults(delivery):
    spec = _load("webhooks-openapi")
    name = "-".join(filter(None, [delivery.event, delivery.action])).replace("_", "-")
    schema = spec["webhooks"][name]["post"]["requestBody"]["content"]["application/json"]["schema"]
    return [f"{name}: {fault}" for fault in _faults(spec, schema, delivery.payload)]
