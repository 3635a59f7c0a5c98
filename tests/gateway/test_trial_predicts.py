"""What `test` predicts is what happens when the rules are saved and the same requests arrive."""

import pytest

from tests.support.npm_matcher import npm_verdicts
from tests.support.rule_cases import RuleCase, expected_counts


@pytest.mark.parametrize("seed", range(25))
async def test_the_prediction_comes_true(stage, seed):
    case = RuleCase(seed)
    stage.connect("crm", *case.present)["created_at"] = "2020-01-01T00:00:00.000Z"
    before = [bool(request["events_count"]) for request in case.play(stage)]

    predicted = await case.predict(stage.agent)
    change = {"rules": case.proposed, "clear": ["rules"]}
    await stage.agent.data("gateway_connections", "update", id="web_crm", **change)
    stage.store.seen.clear()
    stage.store.tables["ignored_events"].clear()
    after = [bool(request["events_count"]) for request in case.play(stage)]

    assert predicted.items() >= expected_counts(before, after).items()
    assert predicted["duplicates"] == len(stage.store.all("ignored_events", cause="DUPLICATE"))
    assert "differs_from_record" not in predicted


@pytest.mark.interop
@pytest.mark.parametrize("seed", range(100, 160))
async def test_the_prediction_is_that_of_the_npm_matcher(stage, seed):
    case = RuleCase(seed, deduplicate=False)
    stage.connect("crm", *case.present)
    case.play(stage)

    def passing(rule):
        bodies = npm_verdicts([(body, rule["body"]) for body, _ in case.traffic])
        if "headers" not in rule:
            return bodies
        headers = npm_verdicts([(headers, rule["headers"]) for _, headers in case.traffic])
        return [all(verdicts) for verdicts in zip(bodies, headers, strict=True)]

    expected = expected_counts(passing(*case.present), passing(*case.proposed))
    assert (await case.predict(stage.agent)).items() >= expected.items()
