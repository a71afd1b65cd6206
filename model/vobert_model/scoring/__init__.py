"""From windows to verdicts. Start at `scorer`."""
