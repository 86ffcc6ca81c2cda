"""A durable key-value store: a dict, and a journal with one line for each committed group of changes."""

import json
import os
import sys

OK = {"ok": True}


class InvalidRequest(Exception):
    pass


class Store:
    def __init__(self, path):
        self.data = {}
        self.journal = open(path, "a+b")  # noqa: PTH123, SIM115
        self.journal.seek(0)
        # A last line with no end was cut off by a crash, and never acknowledged.
        whole, end, _ = self.journal.read().rpartition(b"\n")
        self.journal.truncate(len(whole + end))
        for line in whole.splitlines():
            self.apply(json.loads(line))

    def apply(self, changes):
        """A change is a key and its value, or a key alone for a removal."""
        for key, *value in changes:
            if value:
                self.data[key] = value[0]
            else:
                self.data.pop(key, None)

    def commit(self, changes):
        self.journal.write(json.dumps(changes).encode() + b"\n")
        self.sync()
        self.apply(changes)

    def sync(self):
        self.journal.flush()
        os.fsync(self.journal.fileno())


def field(request, name):
    if not isinstance(request, dict) or name not in request:
        raise InvalidRequest
    return request[name]


def key_of(request):
    key = field(request, "key")
    if not isinstance(key, str):
        raise InvalidRequest
    return key


def change_of(request):
    op = field(request, "op")
    if op not in ("put", "delete"):
        raise InvalidRequest
    return [key_of(request), field(request, "value")] if op == "put" else [key_of(request)]


def same(left, right):
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def handle(store, request):
    op = field(request, "op")
    if op == "get":
        key = key_of(request)
        return {**OK, "found": True, "value": store.data[key]} if key in store.data else {**OK, "found": False}
    if op == "cas":
        key, expected, value = key_of(request), field(request, "expected"), field(request, "value")
        swapped = key in store.data and same(store.data[key], expected)
        if swapped:
            store.commit([[key, value]])
        return {**OK, "swapped": swapped}
    operations = field(request, "operations") if op == "batch" else [request]
    if not isinstance(operations, list):
        raise InvalidRequest
    store.commit([change_of(one) for one in operations])
    return OK


def main():
    store = Store(sys.argv[1])
    for line in sys.stdin.buffer:
        try:
            reply = handle(store, json.loads(line))
        except (InvalidRequest, ValueError):
            reply = {"ok": False, "error": "invalid_request"}
        print(json.dumps(reply), flush=True)


main()
