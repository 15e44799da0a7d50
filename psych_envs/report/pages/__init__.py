"""One module for each kind of stored result, with a function `page(results) -> Page`."""
