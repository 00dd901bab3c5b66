"""From market data to out-of-sample scores."""
