# Grades the key-value store that TASK.md describes.
# This folder is never copied into the sandbox. Leave it out of what you hand to whoever does the task.

target:
  type: program
  candidate: ..
  # For a candidate that has no evalarc.toml.
  command: ["{python}", -I, -B, main.py, "{state}/store.db"]
  protocol: lines
  image: python:3.12-slim

metrics:
  basic: {weight: 0.25}
  validation: {weight: 0.15}
  transactions: {weight: 0.20}
  compare_swap: {weight: 0.15}
  persistence: {weight: 0.15}
  crash_recovery: {weight: 0.10}
  score: {}

cases:
  - id: standard
    tags: [standard]
    generate: cases.py:standard
    seeds: [17, 41, 97]

  - id: extended
    tags: [extended]
    generate: cases.py:extended
    seeds: [17, 41, 97]
