"""Seeded shops: some traffic, the rules that a connection has, and those that it is to get."""

import random

from hookdeck_mcp import check_filter
from tests.support.random_filters import RandomFilters

DEDUPLICATE_FIELDS = [
    {},
    {"include_fields": ["body.a"]},
    {"include_fields": ["body.b.a", "headers.x-shop"]},
    {"include_fields": ["body.c[*].a"]},
    {"exclude_fields": ["headers"]},
    {"exclude_fields": ["body.a", "body.b", "body.c[0].a"]},
]


class RuleCase:
    def __init__(self, seed, *, deduplicate=True):
        self._random, self._filters = random.Random(seed), RandomFilters(seed)
        self._bodies = [self._filters.record(3) | {"kind": n % 3} for n in range(8)]
        self.traffic = [
            (self._random.choice(self._bodies), {"x-shop": self._random.choice("xy")})
            for _ in range(24)
        ]
        self.present, self.proposed = self._rules(deduplicate), self._rules(deduplicate)

    def _rules(self, deduplicate):
        rules = [{"type": "filter", "body": self._body_filter()}]
        if self._random.random() < 0.3:
            rules[0]["headers"] = {"x-shop": "x"}
        if deduplicate and self._random.random() < 0.6:
            window = {"type": "deduplicate", "window": self._random.choice([90_000, 450_000])}
            rules.append(window | self._random.choice(DEDUPLICATE_FIELDS))
        self._random.shuffle(rules)
        return rules

    def _body_filter(self):
        while True:
            drawn = self._filters.filter(self._random.choice(self._bodies), 3)
            try:
                return check_filter({"$or": [drawn, {"kind": self._random.randint(0, 4)}]})
            except ValueError:
                continue

    def play(self, stage):
        """The traffic arrives, a request a minute. Returns the requests."""
        return [
            stage.send(body, headers=headers, at=len(self.traffic) - minute)
            for minute, (body, headers) in enumerate(self.traffic)
        ]

    async def predict(self, agent):
        change = {"rules": self.proposed, "clear": ["rules"]}
        return await agent.data("gateway_connections", "test", id="web_crm", **change)


def expected_counts(before, after):
    """From whether each request passes the present rules, and the proposed ones."""
    pairs = list(zip(before, after, strict=True))
    return {
        "sampled": len(pairs),
        "passed": sum(after),
        "newly_dropped": pairs.count((True, False)),
        "newly_passed": pairs.count((False, True)),
    }
