"""Ordinary backtrader strategies, with a feed for each stock and single orders, on the account step."""
