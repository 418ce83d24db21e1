"""The review queue: its cases and verdicts, who may see them, and the reports made from them."""
