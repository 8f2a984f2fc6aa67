"""Has workers make, import, compile and run cases, and remembers what they found."""
