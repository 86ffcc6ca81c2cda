"""The parts of the `program` target: candidates, the places where they run, and the ways to talk to them."""
