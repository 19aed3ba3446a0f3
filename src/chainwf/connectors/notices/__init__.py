"""Notices to people, through webhooks and by e-mail."""
