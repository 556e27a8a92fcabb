"""The typed program language: its lexicon, the search for programs, and their execution."""
