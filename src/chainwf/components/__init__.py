"""The types of node. Each is one class, from which validation, the schema and the reference follow."""
