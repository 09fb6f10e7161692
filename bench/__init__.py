"""The product's speed beside the usual way of doing the same work. See docs/performance.md."""
