"""The routes of `serve`: one module for each task or review that its page offers."""
