"""Commands that measure detection and speed."""
