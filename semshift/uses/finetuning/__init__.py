"""Trains the sense encoder: contrastive fine-tuning on labelled data, and distillation on unlabelled text."""
