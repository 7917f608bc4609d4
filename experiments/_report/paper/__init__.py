"""What a paper needs: figures at column width, LaTeX, and bands over seeds."""
