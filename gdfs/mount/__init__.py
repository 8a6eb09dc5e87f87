"""The FUSE mount. Only `binding` imports a FUSE package, and only when it is asked to."""
