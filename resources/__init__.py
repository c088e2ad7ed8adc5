"""Icons, the example run, and the system libraries that Qt needs with their Debian packages."""
