"""The cursor, an agent that draws roads on a canvas: its actions, rewards and inference."""
