//! The manual is true: its tutorial runs, its examples are valid, and its links lead somewhere.

mod examples;
mod links;
mod page;
mod tutorial;
