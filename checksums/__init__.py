"""Trust in bytes: digests, manifests, locks and atomic publication."""
