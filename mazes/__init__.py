"""The built-in mazes, as `.maze` files."""
