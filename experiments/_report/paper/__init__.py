"""What a paper needs: further metrics, figures at column width, LaTeX, and bands over seeds."""
