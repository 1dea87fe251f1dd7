"""The Bril front end."""
