"""The scoring pipeline, from a snapshot to scores, findings and cases."""
