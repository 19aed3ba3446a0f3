"""Where each column comes from, and which files and tables a workflow touches."""
