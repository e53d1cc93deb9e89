"""Requests made from the OpenAPI description. HOPSAGE_EXAMPLES=300 makes it a long search."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

import hopsage

EXAMPLES = int(os.environ.get("HOPSAGE_EXAMPLES", 4))
CHECKS = [not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]


@pytest.mark.parametrize("kind", ["recommender", "classifier", "link-predictor"])
def test_no_request_finds_a_fault_or_an_undescribed_answer(serve, copy, kind):
    client = serve(folder := copy(kind))
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    for found in schema.get_all_operations():
        valid, invalid = (found.ok().as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(valid | invalid)
        def ask(case):
            case.call_and_validate(str(client.base_url), headers={"Authorization": "Bearer sesame"}, checks=CHECKS)

        ask()
    assert hopsage.load(folder).kind == kind
