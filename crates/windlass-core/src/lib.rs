//! Every decision that Windlass makes, as pure functions: no async, no clients, no files and no clock.

pub mod applicationset;
pub mod autosync;
pub mod catalog;
pub mod cluster;
pub mod conditions;
pub mod desired;
pub mod diff;
pub mod directives;
pub mod duration;
pub mod glob;
pub mod health;
pub mod item;
mod links;
pub mod manifest;
pub mod object;
pub mod options;
pub mod project;
pub mod redact;
pub mod repo_url;
pub mod secret;
pub mod settings;
pub mod spec;
pub mod status;
pub mod sync;
pub mod tracking;
pub mod version;
pub mod yaml;
