description: Maths questions, with the answer taken from the end of the reasoning.
target: {type: command, command: [python, solver.py]}

# One wrong answer is still shown as failed, but the gate decides the exit code.
metrics:
  pass_rate: {min: 0.85}

cases:
  - id: question
    each: questions.jsonl
    input: "{{ question }}"
    expected: "{{ answer }}"
    assert:
      - type: number
        extract: 'Answer: (\S+)'
        tolerance: 0.01
