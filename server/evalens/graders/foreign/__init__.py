"""The graders of the assertions in `model/foreign/`."""
