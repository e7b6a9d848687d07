"""What this computer provides: its cores, its files, a cache, and someone to tell."""
