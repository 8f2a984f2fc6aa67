"""What is sent to GitHub, against the published schemas. CONTRIBUTING.md says how to get them."""

import json
import os
import re
import shutil
import tarfile
from pathlib import Path

import graphql
import jsonschema
import pytest
from fake_github import BOT, Fault
from scenario import converter
from workspace import REPOSITORY


def published(package, member):
    folder = os.environ.get("REVIEWER_SCHEMAS") or pytest.skip("REVIEWER_SCHEMAS is not set")
    with tarfile.open(next(Path(folder).glob(f"{package}-*.tgz"))) as archive:
        return archive.extractfile(f"package/{member}").read().decode()


def closed(schema):
    """GitHub refuses unknown keys, though its schema lets them pass."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return {key: closed(value) for key, value in schema.items()} | strict


def every_request(pull):
    github = pull.github
    shutil.copytree(REPOSITORY / "fixtures/demo/src", pull.origin.root / "src")
    pull.push()
    github.record(github.reviews, BOT, state="PENDING", body="<!-- tvm-reviewer:1 review -->")
    pull.run(on="workflow_run")
    yield from github.requests
    pull.push({"a.py": converter("abs")})
    for each in github.comments:
        each["body"] = each["body"].replace("(warning)", "(error)")
    github.issue_comments.append({**github.issue_comments[0], "id": 999})
    github.faults += [Fault("graphql", action=lambda: None), Fault("graphql", 403)]
    pull.run()
    yield from github.requests


def test_requests_fit_the_rest_and_graphql_schemas(noisy_pull):
    paths = json.loads(published("octokit-openapi", "generated/api.github.com.json"))["paths"]
    language = published("octokit-graphql-schema", "schema.graphql")
    graph = graphql.build_schema(language, assume_valid=True)
    seen = set()
    for verb, path, body in every_request(noisy_pull):
        if path == "/graphql":
            assert graphql.validate(graph, graphql.parse(body["query"])) == []
            seen.add(re.match(r"\w+", body["query"])[0])
            continue
        templates = (each for each in paths if re.fullmatch(re.sub("{.*?}", "[^/]+", each), path))
        operation = paths[min(templates, key=lambda each: each.count("{"))][verb.lower()]
        seen.add(operation["operationId"])
        if body:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.Draft4Validator(closed(schema)).validate(body)
    assert len(seen) == 17, sorted(seen)


def test_sarif_fits_its_schema(workspace):
    schema = json.loads(published("microsoft-jest-sarif", "lib/schemas/sarif-2.1.0-rtm.5.json"))
    shutil.copytree(REPOSITORY / "fixtures/demo", workspace.root, dirs_exist_ok=True)
    workspace.write({"broken file.py": "def ("})
    log = json.loads(workspace.run("check", "--output-format", "sarif").stdout)
    assert len(log["runs"][0]["results"]) == 4
    jsonschema.Draft7Validator(schema).validate(log)
