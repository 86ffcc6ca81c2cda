"""EvalArc's files: suites of jobs, and candidates' manifests."""
