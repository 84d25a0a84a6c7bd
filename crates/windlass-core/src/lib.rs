//! Every decision that Windlass makes, as pure functions: no async, no clients, no files and no clock.

pub mod applicationset;
pub mod glob;
pub mod health;
pub mod manifest;
pub mod object;
pub mod repo_url;
pub mod secret;
pub mod version;
pub mod yaml;
