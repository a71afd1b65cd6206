"""Each stage of the pipeline as a role, between its topics."""
