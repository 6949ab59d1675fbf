"""The Transformer sense encoder. Only `checkpoint`, `hub` and `encoder` can be imported without torch."""
