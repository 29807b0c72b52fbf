"""Diagnosing failing runs: `symptoms` detects a failure, `causes` proposes remedies, and `trials` tests them."""
