"""Validation plans and proof bundles: `hasna.validation_plan.v1` and `hasna.proof_bundle.v1`."""
