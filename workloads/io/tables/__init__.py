"""Tables as people save and type them: files, headers, and what their cells hold."""
