"""Virtual trials beside published figures: one module for each task that has them."""
