"""What a post asks for, and the answer to it."""
