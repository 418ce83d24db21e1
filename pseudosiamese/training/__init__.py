"""Learning from labels and verdicts: pretraining, fine-tuning, and keeping the better model."""
