"""What a run of the compiler reports, as JSON, text, CSV and HTML."""
