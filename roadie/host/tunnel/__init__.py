"""The tunnel that gives the media server a public address."""
