"""Sources to try smemlab on. `python -m smemlab.examples.demo` tours them."""
