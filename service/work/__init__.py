"""What jobs and evaluations share: a place in a queue, and attempts under a lease."""
