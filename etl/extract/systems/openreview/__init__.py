"""OpenReview, through its API v2."""
