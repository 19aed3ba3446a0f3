"""From a workflow to a checked plan, and from a plan to stages."""
