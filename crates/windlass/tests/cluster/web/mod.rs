//! The web UI's files and routes.
