"""The OpenAPI document against the running server."""

import contextlib
import json
from collections import Counter

import hypothesis
import jsonschema_rs
import pytest
import requests
import schemathesis
from hypothesis import HealthCheck
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.support import OVER_TCP, SLOW
from tests.support.agent import TOKEN
from wrapper.api.operations import OPERATIONS
from wrapper.protocol.bodies import MAX_WAIT_SECONDS
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import Log
from wrapper.scripted.script import call, script

# Not that all valid input is taken: a schema cannot say that a text is blank, or that a command is one line.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
    checks.negative_data_rejection,
]
# One never ends, and the others end the turn or the session.
BY_HAND = [("GET", "/v1/events"), ("POST", "/v1/interrupt"), ("DELETE", "/v1/session")]
GENERATED = [(m, path) for path in OPERATIONS for m in OPERATIONS[path] if (m, path) not in BY_HAND]
EXAMPLES = 25


def shortened(wait):
    if isinstance(wait, list):
        return list(map(shortened, wait))
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if not isinstance(wait, bool) and 0 < float(wait) <= MAX_WAIT_SECONDS:
            return 0.001
    return wait


class Server:
    def __init__(self, agent, receiver, http):
        self.agent, self.receiver, self.http = agent, receiver, http
        self.statuses = Counter()
        self.url = "http://" + agent.event(msg="ccw started")["address"]
        self.schema = schemathesis.openapi.from_dict(agent.api.get("/openapi.json").json())
        # Unknown query parameters are ignored on purpose, and every call here carries the right token.
        self.schema.config.generation.update(allow_extra_parameters=False, with_security_parameters=False)

    def generate(self, method, path, mode):
        @hypothesis.settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @hypothesis.given(self.schema[path][method].as_strategy(generation_mode=mode))
        def run(case):
            self.check(case)

        run()

    def check(self, case):
        if isinstance(case.body, dict) and isinstance(url := case.body.get("callbackUrl"), str):
            case.body["callbackUrl"] = f"{self.receiver.url}/".ljust(len(url), "x")  # only ever our own
        if isinstance(case.query, dict) and "wait" in case.query:
            case.query["wait"] = shortened(case.query["wait"])
        headers = {"Authorization": f"Bearer {TOKEN}"}
        response = case.call(self.url, self.http, headers, allow_redirects=False)
        case.validate_response(response, checks=CHECKS)
        self.statuses[response.status_code] += 1

    def conforms(self, method, path, status, body=None, **parameters):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        response = self.http.request(method, self.url + path.format(**parameters), json=body, headers=headers)
        assert response.status_code == status, response.text
        case = self.schema[path][method].Case(path_parameters=parameters)
        case.validate_response(response, checks=CHECKS[:-1])
        return response


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_the_document_and_the_server_agree(agent, receiver):
    # A turn that waits for approval keeps the generated prompts in the queue, so claude never runs them.
    asking = script(call("Write", file_path=str(agent.work / "new.txt"), content="x"), {"delay": 40})
    agent.start(env=OVER_TCP).ask("a turn with usage")
    turn_id = agent.submit(asking)
    approval = agent.event(action="approval_request")["approval_id"]
    with requests.Session() as http:
        http.trust_env = False
        server = Server(agent, receiver, http)
        server.schema.validate()
        server.conforms("POST", "/v1/messages", 202, {"text": SLOW, "queue": True})
        server.conforms("GET", "/v1/messages/{turnId}", 200, turnId=turn_id)
        assert len(server.conforms("GET", "/v1/approvals", 200).json()) == 1
        # Steers come last, since claude takes none while it waits for approval.
        for method, path in sorted(GENERATED, key=lambda call: call[1] == "/v1/steer"):
            if path == "/v1/steer":
                for status in (200, 409):
                    server.conforms("POST", "/v1/approvals/{id}", status, {"decision": "deny"}, id=approval)
            operation = OPERATIONS[path][method]
            server.generate(method, path, GenerationMode.POSITIVE)
            if operation.body or operation.query:
                server.generate(method, path, GenerationMode.NEGATIVE)
        print("generated calls, by status:", dict(server.statuses))
        assert server.statuses.keys() >= {200, 202, 400, 404}

        lines = agent.api.get("/v1/transcript").content.splitlines()
        check_events(server.schema.raw_schema, "/v1/transcript", [json.loads(line) for line in lines])
        documented = server.schema.raw_schema["paths"]["/v1/events"]["get"]["responses"]["200"]["content"]
        assert agent.api.head("/v1/events").headers["content-type"].split(";")[0] in documented
        server.conforms("POST", "/v1/interrupt", 202)
        server.conforms("DELETE", "/v1/session", 202)
    assert agent.wait() == 0
    check_events(server.schema.raw_schema, "/v1/events", [e for e in agent.events() if "seq" in e])


def check_events(document, path, events):
    [content] = document["paths"][path]["get"]["responses"]["200"]["content"].values()
    validator = jsonschema_rs.validator_for(content["schema"] | {"components": document["components"]})
    assert not validator.is_valid(events[-1] | {"action": "novel"})
    for event in events:
        assert validator.is_valid(event), event
        assert not isinstance(decode(json.dumps(event)), Log), event
