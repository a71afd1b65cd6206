"""Lines that training never saw: rewordings, harmless additions and new failures."""
