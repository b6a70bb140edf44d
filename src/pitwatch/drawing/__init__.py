"""Pictures for people: overlays on frames, contact sheets and plots."""
