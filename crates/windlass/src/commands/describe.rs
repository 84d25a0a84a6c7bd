//! `windlass describe`: every command and flag as JSON, from which the manual's reference is made.

use clap::{Arg, Command, CommandFactory};
use serde_json::{Value, json};

use super::{Cli, Outcome, print};

pub fn run() -> Outcome {
    print(&command(&Cli::command()).to_string())
}

fn command(of: &Command) -> Value {
    json!({
        "name": of.get_name(),
        "aliases": Vec::from_iter(of.get_visible_aliases()),
        "about": of.get_about().map(ToString::to_string),
        "arguments": Vec::from_iter(of.get_arguments().filter(|one| !one.is_hide_set()).map(argument)),
        "commands": Vec::from_iter(of.get_subcommands().filter(|one| !one.is_hide_set()).map(command)),
    })
}

fn argument(of: &Arg) -> Value {
    let value_name = of.get_value_names().and_then(<[_]>::first).map(ToString::to_string);
    let takes_value = of.get_action().takes_values();
    let choices = if takes_value { of.get_possible_values() } else { Vec::new() };
    json!({
        "long": of.get_long(),
        "short": of.get_short(),
        "value": takes_value.then(|| value_name.unwrap_or_else(|| of.get_id().as_str().to_uppercase())),
        "choices": Vec::from_iter(choices.iter().filter(|one| !one.is_hide_set()).map(|one| one.get_name())),
        "variable": of.get_env().map(|name| name.to_string_lossy()),
        "default": Vec::from_iter(of.get_default_values().iter().map(|value| value.to_string_lossy())).join(","),
        "help": of.get_help().map(ToString::to_string),
        "isGlobal": of.is_global_set(),
    })
}
