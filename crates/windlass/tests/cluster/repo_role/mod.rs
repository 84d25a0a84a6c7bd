//! The repo role as a process of its own.
