"""What every role runs on: fetching, sending, checkpoints and health. Start at `runner`."""
