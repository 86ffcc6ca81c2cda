"""The cases of durable-kv. Each is a list of steps, and a model of the store says what every reply must be."""

import json
import random

RESTART, KILL = object(), object()
OK, INVALID = {"ok": True}, {"ok": False, "error": "invalid_request"}


def get(key):
    return {"op": "get", "key": key}


def put(key, value):
    return {"op": "put", "key": key, "value": value}


def delete(key):
    return {"op": "delete", "key": key}


def cas(key, expected, value):
    return {"op": "cas", "key": key, "expected": expected, "value": value}


def batch(*operations):
    return {"op": "batch", "operations": list(operations)}


def is_valid(request, allowed=("get", "put", "delete", "cas", "batch")):
    if not isinstance(request, dict) or request.get("op") not in allowed:
        return False
    if request["op"] == "batch":
        items = request.get("operations")
        return isinstance(items, list) and all(is_valid(item, ("put", "delete")) for item in items)
    needs = {"put": ["value"], "cas": ["expected", "value"]}.get(request["op"], [])
    return isinstance(request.get("key"), str) and all(name in request for name in needs)


def answer(store, request):
    """What a right store replies. It forgets nothing, whatever happens to its process."""
    if not is_valid(request):
        return INVALID
    op, key = request["op"], request.get("key")
    if op == "get":
        return {**OK, "found": True, "value": store[key]} if key in store else {**OK, "found": False}
    if op == "cas":
        same = key in store and json.dumps(store[key], sort_keys=True) == json.dumps(
            request["expected"], sort_keys=True
        )
        if same:
            store[key] = request["value"]
        return {**OK, "swapped": same}
    for change in request["operations"] if op == "batch" else [request]:
        if change["op"] == "put":
            store[change["key"]] = change["value"]
        else:
            store.pop(change["key"], None)
    return OK


def case(name, dimension, *steps):
    store, turns = {}, []
    for step in steps:
        if step is RESTART or step is KILL:
            turns[-1]["then"] = "restart" if step is RESTART else "kill"
        else:
            check = {"type": "compare", "by": "json", "label": dimension}
            turns.append({"input_json": step, "expected": answer(store, step), "assert": [check]})
    return {"id": name, "turns": turns, "on_turn_failure": "stop"}


def draw(chance):
    """Two keys and a value."""
    k, s = f"客户/{chance.getrandbits(64):016x}", f"second-{chance.getrandbits(64):016x}"
    return k, s, {"version": chance.randrange(1, 10000), "items": [True, None, "λ\n世界"]}


def wander(chance, keys, value):
    for _ in range(48):
        key, op = chance.choice(keys), chance.choice([put, get, delete])
        if op is put:
            number = chance.randrange(1000)
            yield put(key, chance.choice([None, True, number, value]))
        else:
            yield op(key)


def standard(seed):
    """The same cases as EvalArc's durable-kv 0.1.0."""
    chance = random.Random(seed)
    k, s, v = draw(chance)
    values = [None, False, 0, "", [], {}, "a" * 4096, v]
    both = batch(put(k, v), put(s, v))
    invalid = [None, [], {"op": "wat"}, put(5, "bad"), {"op": "put", "key": k}, {"op": "cas", "key": k, "value": "bad"}]
    keys = [k, s, "", "雪"]

    yield case("read-write-delete", "basic", get(k), put(k, v), get(k), delete(k), get(k), delete(k))
    yield case("json-types-and-overwrite", "basic", *(step for one in values for step in (put(k, one), get(k))))
    yield case("reject-and-continue", "validation", put(k, v), *invalid, get([]), delete({}), get(k))
    yield case("empty-and-unicode-keys", "validation", put("", v), get(""), put(k, v), get(k))
    yield case("commit-batch", "transactions", batch(put(k, v), put(s, 17), delete(k)), get(k), get(s), batch())
    yield case(
        "rollback-batch",
        "transactions",
        *(put(k, v), batch(put(k, "must roll back"), {"op": "put", "key": s}), get(k), get(s)),
        *(batch(delete(k), batch()), get(k), {"op": "batch", "operations": "invalid"}),
    )
    yield case(
        "cas-match-and-mismatch",
        "compare_swap",
        *(put(k, v), cas(k, "wrong", 12), get(k), cas(k, v, 13), get(k), cas(s, None, 10), get(s)),
    )
    yield case(
        "cas-type-sensitivity", "compare_swap", put(k, True), cas(k, 1, "incorrect"), get(k), cas(k, True, None), get(k)
    )
    yield case(
        "restart-preserves-acknowledged-write", "persistence", put(k, v), RESTART, get(k), delete(k), RESTART, get(k)
    )
    yield case("restart-preserves-transaction", "persistence", both, RESTART, get(k), get(s))
    yield case("sigkill-after-acknowledgement", "crash_recovery", put(k, v), KILL, get(k))
    yield case("sigkill-after-atomic-batch", "crash_recovery", both, KILL, get(k), get(s))
    yield case("restart-preserves-cas", "persistence", put(k, v), cas(k, v, 321), RESTART, get(k))
    yield case("sigkill-after-delete", "crash_recovery", put(k, v), RESTART, delete(k), KILL, get(k))
    yield case("seeded-state-machine", "basic", *wander(chance, keys, v), *map(get, keys))


def extended(seed):
    """What the task asks for, and the standard cases do not try."""
    chance = random.Random(seed)
    k, s, v = draw(chance)
    # Each is the same double as the number before it.
    large = 2**63 + 2 * chance.randrange(400) + 1
    decimals = [0.1, 1.0, -0.0, 1e-7, 2.5e300, chance.random()]

    yield case("sigkill-after-cas", "crash_recovery", put(k, v), cas(k, v, 321), KILL, get(k))
    yield case(
        "cas-ignores-key-order",
        "compare_swap",
        *(put(k, {"a": 1, "b": [{"x": 1, "y": 2}]}), cas(k, {"b": [{"y": 2, "x": 1}], "a": 1}, v), get(k)),
    )
    yield case("decimal-numbers", "basic", put(k, decimals), get(k), RESTART, get(k))
    yield case("cas-one-is-not-one-point-zero", "compare_swap", put(k, 1), cas(k, 1.0, v), cas(k, 1, 1.0), get(k))
    yield case("large-integers", "basic", put(k, [large, -large]), get(k), RESTART, get(k))
    yield case("cas-large-integers", "compare_swap", put(k, large), cas(k, large - 1, v), cas(k, large, s), get(k))
    yield case(
        "keys-of-javascript-objects",
        "validation",
        *(get("__proto__"), get("constructor"), put("__proto__", {"__proto__": v}), RESTART, get("__proto__")),
    )
