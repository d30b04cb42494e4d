"""The OpenSearch engine: `comparison` holds it to the embedded one, and `faults` kills nodes and indexers."""
