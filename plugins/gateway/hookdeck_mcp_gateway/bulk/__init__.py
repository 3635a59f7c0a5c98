"""What gateway_bulk works out: a job's scope, its plan, and what came of it."""
