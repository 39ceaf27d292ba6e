"""What knows another library: its programs, its operators, and how to watch a script that uses it."""
