"""Seeded pairs of a value and a filter. Filters are drawn from the value, so that many pass."""

import random

KEYS = ["a", "b", "c", "0", "1", "x-y", "a.b", "length", "$id", "toString"]
SCALARS = [
    *(None, True, False, 0, 1, -1, 2, 10, 1.0, 1.5, 1e21, 1e-7, 2**53, 2**53 + 1),
    *("", " ", "0", "1", "1.0", " 1 ", "0x10", "1e1", "10", "9", "Infinity", "1_0", "1e+21"),
    *("a", "ab", "A", "true", "null", "[1]", "{}", '{"a":1}', "é", "\uffff", "😀", "1e-7"),
]
COMPARISONS = [
    *("$eq", "$neq", "$gt", "$gte", "$lt", "$lte"),
    *("$in", "$nin", "$startsWith", "$endsWith", "$exist"),
]
REFERENCE_STEPS = [
    *(".a", ".b", ".c", ".a", ".b", "[$index]", "[$index]", "[0]", "[1]", "[-1]", ".0", "['0']"),
    *("['x-y']", '["a"]', ".x-y", ".*", "[*]", "..a", "..*", "..[0]", ".length", "[0,1]", "[1:]"),
    *("[-1:]", "[::-1]", "['b','a']", ".constructor", "[", "."),
]


class RandomFilters:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pair(self):
        value = self.record(3) if self.chance(0.85) else self.value(3)
        return value, self.filter(value, 4)

    def chance(self, probability):
        return self.random.random() < probability

    def several(self, make, most=3):
        return [make() for _ in range(self.random.randint(0, most))]

    def key(self):
        return self.random.choice(KEYS[:3] if self.chance(0.8) else KEYS)

    def record(self, depth):
        return {self.key(): self.value(depth - 1) for _ in range(self.random.randint(0, 4))}

    def value(self, depth):
        if depth <= 0 or self.chance(0.5):
            return self.random.choice(SCALARS)
        if self.chance(0.5):
            return self.several(lambda: self.value(depth - 1))
        return self.record(depth)

    def filter(self, value, depth):
        if depth <= 0 or self.chance(0.1):
            return value if self.chance(0.6) else self.value(1)
        if isinstance(value, list) and value and self.chance(0.6):
            items = [self.filter(self.random.choice(value), depth - 1) for _ in range(2)]
            return items if self.chance(0.3) else items[0]
        entries = [self.entry(value, depth) for _ in range(self.random.choice((1, 1, 1, 2, 3)))]
        return dict(entries)

    def entry(self, value, depth):
        if isinstance(value, dict) and self.chance(0.7):
            key = self.random.choice(list(value)) if value and self.chance(0.8) else self.key()
            if key not in value and self.chance(0.6):
                return key, dict([("$exist", False), *self.several(lambda: self.entry(None, 1), 1)])
            return key, self.filter(value.get(key), depth - 1)
        name = self.random.choice([*COMPARISONS, "$or", "$or", "$and", "$not", "$not", "$ref"])
        if name in ("$or", "$and") and self.chance(0.95):
            return name, self.several(lambda: self.filter(value, depth - 1))
        if name == "$not":
            return name, self.filter(value, depth - 1)
        if name == "$ref":
            return name, self.reference()
        return name, self.operand(name, value)

    def operand(self, name, value):
        if self.chance(0.2):
            return {"$ref": self.reference()}
        if name == "$exist" and self.chance(0.9):
            return self.chance(0.5)
        if self.chance(0.3):
            return self.several(lambda: value if self.chance(0.3) else self.value(0))
        return value if self.chance(0.3) else self.value(1)

    def reference(self):
        if self.chance(0.05):
            return self.value(1)
        steps = [self.random.choice(REFERENCE_STEPS) for _ in range(self.random.randint(0, 2))]
        return self.random.choice(["a", "b", "c", "$", "*", "0", ""]) + "".join(steps)
