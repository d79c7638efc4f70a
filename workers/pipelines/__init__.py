"""What each kind of work does, whatever the song's source."""
