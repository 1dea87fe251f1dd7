"""What the operations of other dialects mean, for the interpreter."""
