"""What the system tests share. None of it uses warpjack's own code."""
