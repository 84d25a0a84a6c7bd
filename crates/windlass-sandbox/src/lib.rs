//! Runs users' scripts and child tools under limits.
