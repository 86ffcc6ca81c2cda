# Grades the helpdesk policy that TASK.md describes, by the state in which it leaves the tickets.
# This folder is never copied into the sandbox. Leave it out of what you hand to whoever does the task.

target:
  type: program
  candidate: ..
  environment: helpdesk.py:Helpdesk
  max_steps: 12
  image: python:3.12-slim

metrics:
  routing: {weight: 0.30}
  notes: {weight: 0.25}
  closure: {weight: 0.20}
  scope: {weight: 0.15}
  protocol: {weight: 0.10}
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
