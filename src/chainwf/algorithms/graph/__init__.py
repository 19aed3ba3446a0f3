"""Graph algorithms, each as a kernel in memory and as iterated SQL. They follow LDBC Graphalytics."""
