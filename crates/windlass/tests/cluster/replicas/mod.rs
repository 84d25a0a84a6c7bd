//! Several controllers and servers at once.
