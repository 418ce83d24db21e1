"""The portfolio overview: monthly figures, and groups ranked by their departure from their peers."""
