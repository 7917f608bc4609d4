"""What a paper needs: figures at column width, and LaTeX."""
