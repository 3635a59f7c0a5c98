"""Searches Outpost's log of events and attempts, for investigations and recoveries alike."""
