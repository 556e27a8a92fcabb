"""HTTP routes and pages. They call the layers below, and hold no domain logic."""
