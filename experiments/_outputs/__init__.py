"""Where results go. No output replaces an input, or a file that a command did not write."""
