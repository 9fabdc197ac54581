"""Turns the tarballs and the port into headers and four Ninja builds."""
