"""Takes an airframe and its gains elsewhere: onto a board, or into other firmware."""
