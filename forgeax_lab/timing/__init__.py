"""GPU time from pass timestamps. No other clock ever stands in for them."""
