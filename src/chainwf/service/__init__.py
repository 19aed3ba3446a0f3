"""What the server and the command line both call: accounts, saved workflows, the queue, schedules."""
