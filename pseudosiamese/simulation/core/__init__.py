"""The mutable log, the publisher profile, and the array operations that every stage uses."""
