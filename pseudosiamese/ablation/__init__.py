"""What each part of the model contributes, beside plain baselines."""
