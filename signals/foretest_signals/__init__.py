"""Foretest's built-in signals, and the scikit-learn estimators inside them."""
