"""What a run of the compiler reports, as JSON and as text."""
