"""The building blocks of a task, and the errors, files and text that other packages share."""
