"""What trains one agent or one exploiter, on the trainer."""
