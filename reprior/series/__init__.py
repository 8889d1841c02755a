"""One target after another: what changed between them, and when a rule is broken."""
