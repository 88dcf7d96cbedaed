"""From files as people save them to columns of labels."""
