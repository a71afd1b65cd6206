"""Kinds of line, and windows as runs of them: all that the signals see."""
