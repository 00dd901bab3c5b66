"""From scores to fills, under the rules of a market."""
