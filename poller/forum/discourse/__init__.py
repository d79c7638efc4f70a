"""Following a forum: every post, once and in order."""
