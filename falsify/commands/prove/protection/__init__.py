"""What a change's tests add to the protection of the code, and what they lose."""
