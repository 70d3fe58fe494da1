"""Valid and invalid calls in any order, on the native and the null backend at once."""
