"""What a task's author declares with, and the errors, files and text that all else shares."""
