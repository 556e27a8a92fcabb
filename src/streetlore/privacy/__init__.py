"""Protecting bystanders: blurring, takedowns, and exports that respect both."""
