"""Warnings about checks that cannot fail. They read the model's specs, so every format can use them."""

from __future__ import annotations

from evalens.syntax.spans import Finding, KeyPath, Part


def warning(code: str, message: str, path: KeyPath = (), part: Part = "value", fix: str = "") -> Finding:
    return Finding(code, message, path, part, severity="warning", fix=fix)
