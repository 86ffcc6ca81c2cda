"""How large a suite can be, in any format."""

# Far deeper than people nest files, and far within Python's limit on recursion.
MAX_INCLUDE_DEPTH = 16
# The assertions or turns that includes bring into one list. Files that include each other twice double at each level.
MAX_SPLICED = 10_000
# The same, summed over a suite's cases, since each gets its own copy.
MAX_SPLICED_IN_ALL = 5_000_000
# A suite's cases, with one for each row. A run holds them all in memory.
MAX_CASES = 1_000_000
# A suite's targets times its prompts. Each is prepared before a run, and is a column of its reports.
MAX_TARGETS = 1000
# A result holds each of its attempts.
MAX_REPEAT = 1000
# Cases times targets times repeats, in one run of a suite.
MAX_ATTEMPTS = 10_000_000
# Each case that is running can hold a connection or a process.
MAX_CONCURRENCY = 1024
