"""PROM, a model of ties, and LE-PROM, which recovers label distributions with it."""
