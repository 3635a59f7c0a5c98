"""The filter syntax: both dialects, the mistakes that are caught, and what decided a verdict."""

import json

import pytest

from hookdeck_mcp import check_filter, explain_filter, filter_paths, filter_warnings, matches_filter
from tests.support.random_filters import RandomFilters
from tests.support.references import reference


@pytest.mark.parametrize("dialect", ["gateway", "outpost"])
def test_each_dialect_gives_the_verdicts_of_the_real_matcher(dialect):
    cases = [json.loads(line) for line in reference("filters/cases.jsonl").splitlines()]

    wrong = [c for c in cases if matches_filter(c["filter"], c["value"], dialect) != c[dialect]]

    assert len(cases) > 1000
    assert wrong == []


@pytest.mark.parametrize("dialect", ["gateway", "outpost"])
@pytest.mark.parametrize(
    ("condition", "passes", "fails"),
    [
        ({"$eq": 2}, 2, 3),
        ({"$neq": 2}, 3, 2),
        ({"$gt": 2}, 3, 2),
        ({"$gte": 2}, 2, 1),
        ({"$lt": 2}, 1, 2),
        ({"$lte": 2}, 2, 3),
        ({"$in": [1, 2]}, 2, 3),
        ({"$nin": [1, 2]}, 3, 2),
        ({"$startsWith": "a"}, "ab", "ba"),
        ({"$endsWith": "a"}, "ba", "ab"),
        ({"$or": [1, 2]}, 2, 3),
    ],
)
def test_each_operator_has_its_documented_meaning(dialect, condition, passes, fails):
    """Unlike the recorded cases, this needs no reference files."""
    assert matches_filter({"a": condition}, {"a": passes}, dialect)
    assert not matches_filter({"a": condition}, {"a": fails}, dialect)
    assert not matches_filter({"a": condition}, {}, dialect)


def test_the_default_dialect_is_outposts_and_an_unknown_one_is_refused():
    assert not matches_filter({"n": 1}, {"n": "1"})
    assert matches_filter({"n": 1}, {"n": "1"}, dialect="gateway")
    with pytest.raises(ValueError, match="dialect must be"):
        matches_filter({}, {}, dialect="Gateway")


def test_a_payload_cannot_make_the_matcher_loop_or_overflow():
    branching = {"$or": [{"k": {"$ref": "rule"}}] * 50}
    nested, deep = {}, []
    for _ in range(12):
        nested = {"k": nested}
    for _ in range(5000):
        deep = [deep]

    assert not matches_filter({"a": {"$ref": "a"}}, {"a": {"$ref": "a"}}, "gateway")
    assert not matches_filter({"a": {"$ref": "rule"}}, {"a": nested, "rule": branching}, "gateway")
    assert not matches_filter({"a": 1}, {"a": deep}, "gateway")
    assert matches_filter({"a": {"$gt": 1}}, {"a": 10**400}, "gateway")


@pytest.mark.parametrize(
    ("wanted", "advice"),
    [
        ({"a": {"$gtee": 1}}, r"use \$gte$"),
        ({"a": {"$EQ": 1}}, r"use \$eq$"),
        ({"a": [{"$starts_with": "x"}]}, r"use \$startsWith$"),
        ({"$adn": [{"a": 1}]}, r"use \$and$"),
        ({"$or": [{"a": {"$ne": 1}}]}, r"use \$neq$"),
        ({"$not": {"a": {"$exists": True}}}, r"use \$exist$"),
        ({"a": {"$regex": "^x"}}, r"use \$startsWith"),
        ({"$or": {"a": 1, "b": 2}}, r"\$or without a list"),
        ({"a": {"$and": {"b": 1}}}, r"\$and without a list"),
        ({"type": {"$not": "ping"}}, r"\$not directly under type"),
        ({"a": {"b": {"$not": {"$in": ["x"]}}}}, r"\$not directly under a\.b"),
    ],
)
def test_a_mistake_that_nobody_could_mean_is_refused(wanted, advice):
    with pytest.raises(ValueError, match=advice):
        check_filter(wanted)


@pytest.mark.parametrize("wanted", [{"a": {"$ref": "b"}}, {"a": {"$lt": {"$ref": "b"}}}])
def test_only_outpost_lacks_references(wanted):
    assert check_filter(wanted) == check_filter(wanted, "gateway") == wanted
    with pytest.raises(ValueError, match="Outpost lacks"):
        check_filter(wanted, "outpost")


@pytest.mark.parametrize(
    "wanted",
    [
        {"$not": {"type": "ping"}},
        {"$not": "/health"},
        {"type": {"$or": [{"$not": "ping"}]}},
        {"order": {"$and": [{"a": 1}, {"b": 2}]}},
        {"query": {"$eq": {"$regex": "kept as data"}}},
        {"a": {"$ref": "items[$index]['x-y']"}},
    ],
)
def test_a_sound_filter_passes_without_a_warning(wanted):
    assert check_filter(wanted) == wanted
    assert filter_warnings(wanted, "gateway") == []


@pytest.mark.parametrize(
    ("wanted", "warning"),
    [
        *(({key: 1}, "matched as a plain key") for key in ("$id", "$ip", "$os", "$set", "$type")),
        ({"total": {"$and": [{"$gte": 1}, {"$lt": 5}]}}, "only if that is an object"),
        ({"tags": {"$in": "vip"}}, "never matches a list"),
        ({"order.total": 5}, "one key with a dot"),
        ({"a": {"$gt": 1, "b": 2}}, "beside $gt are ignored"),
        ({"a": {"$or": [1, 2], "$neq": 2}}, "beside $or is ignored"),
        ({"a": {"$in": ["x", None]}}, "only texts and numbers"),
        ({"a": {"$in": []}}, "at least one value"),
        ({"a": {"$exist": "true"}}, "true or false"),
        ({"a": {"$gt": [1]}}, "a number or a text"),
        ({"a": {"$endsWith": 1}}, "a text or a list of texts"),
        ({"a": {"$ref": "x-y"}}, "not a plain path"),
    ],
)
def test_what_is_only_doubtful_is_accepted_with_a_warning(wanted, warning):
    assert check_filter(wanted) == wanted
    [sentence] = filter_warnings(wanted, "gateway")
    assert warning in sentence


def test_outpost_is_not_warned_of_what_works_there():
    assert filter_warnings({"tags": {"$in": "vip"}, "a": {"$in": [None]}}, "outpost") == []


ORDER = {
    "total": 40,
    "currency": "EUR",
    "customer": {"id": 7, "country": "DE"},
    "items": [{"sku": "A", "count": 1}, {"sku": "B", "count": 2}],
}


@pytest.mark.parametrize(
    ("wanted", "passed", "values", "absent"),
    [
        ({"currency": "EUR", "total": {"$gt": 99}}, False, {"total": 40}, []),
        ({"currency": "EUR", "total": 40}, True, {"currency": "EUR", "total": 40}, []),
        ({"customer": {"contry": "DE", "id": 7}}, False, {}, ["customer.contry"]),
        ({"$or": [{"total": 1}, {"currency": "EUR"}]}, True, {"currency": "EUR"}, []),
        ({"$or": [{"total": 1}, {"vip": True}]}, False, {"total": 40}, ["vip"]),
        ({"$not": {"customer": {"id": 7}}}, False, {"customer": {"id": 7}}, []),
        ({"items": {"sku": "B"}}, True, {"items": [{"sku": "B"}]}, []),
        ({"items": {"sku": "C"}}, False, {"items": [{"sku": "A"}, {"sku": "B"}]}, []),
        ({"total": {"amount": 40}}, False, {"total": 40}, []),
    ],
)
def test_a_verdict_names_only_the_values_that_decided_it(wanted, passed, values, absent):
    verdict = explain_filter(wanted, ORDER, "gateway")

    assert (verdict.passed, verdict.values, verdict.absent) == (passed, values, absent)


@pytest.mark.parametrize("dialect", ["gateway", "outpost"])
def test_any_filter_can_be_explained_and_inspected(dialect):
    generator = RandomFilters(seed=0)
    for value, wanted in (generator.pair() for _ in range(1500)):
        verdict = explain_filter(wanted, value, dialect)

        assert verdict.passed == matches_filter(wanted, value, dialect)
        assert all(sentence.endswith(".") for sentence in filter_warnings(wanted, dialect))


def test_the_paths_of_a_filter_reach_through_lists_and_logic():
    wanted = {"$not": {"a": [{"b": {"$eq": {"c": 1}}}]}, "$or": [{"d": 1}]}

    assert filter_paths(wanted) == [("a",), ("a", "b"), ("d",)]
