"""What a change to a frontend is: its diff, its coverage and the operators that it reaches."""
