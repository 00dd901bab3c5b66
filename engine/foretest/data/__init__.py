"""Market data: reading it, checking it, generating it."""
