"""What the front end does for a checked program that has actors."""
