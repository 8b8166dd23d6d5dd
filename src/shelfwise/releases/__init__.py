"""What is live, and the evidence by which that changes: gates, trials and decision records."""
