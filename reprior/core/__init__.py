"""Names and types that every layer shares: options, results, errors and settings."""
