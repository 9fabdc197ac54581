# Downloads third-party source.
