"""The command line: one module per stage, options in and one library call."""
