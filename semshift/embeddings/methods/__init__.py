"""One module for each method, named as in `embedding=NAME`, with a function `train`."""
