"""From trajectories and predictions to a ranking with significance and dates."""
