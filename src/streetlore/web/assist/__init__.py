"""The routes of `roads assist`, and the iD editor that its page embeds."""
