# Four common comparisons, each as a built-in `compare` and as a C++ checker, which needs a compiler.
# `echo` stands in for a solution, so each input here is also the output.
target: {type: echo}

cases:
  - id: all-lines
    input: "first\nsecond\n"
    expected: "first\nsecond"
    assert:
      - {type: compare, by: lines}
      - {type: checker, source: lines/comparator.cc}

  - id: one-number
    input: "3.1415927"
    expected: "3.14159265"
    assert:
      - {type: compare, by: tokens, tolerance: 0.000001}
      - {type: checker, source: one-number/comparator.cc}

  - id: all-numbers
    input: "0.3333333 0.6666667\n1"
    expected: "0.333333333 0.666666667 1.0"
    assert:
      - {type: compare, by: tokens, tolerance: 0.000001}
      - {type: checker, source: numbers/comparator.cc}

  - id: first-line-in-any-case
    input: "Yes\nand here is why"
    expected: "YES"
    assert:
      - {type: compare, by: lines, extract: '^.*', ignore_case: true}
      - {type: checker, source: first-line/comparator.cc}

  # Where many answers are right, only a checker can tell.
  - id: any-two-factors
    input: "3 4"
    expected: "2 6"
    assert:
      - {type: checker, function: "factors.py:same_product"}
