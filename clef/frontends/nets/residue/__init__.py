"""What a net is compiled to: rules as functions over records, and workers with a worklist."""
