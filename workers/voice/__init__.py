"""The step that takes the singer out of a song, and draws its words if its picture has none."""
