//! The commands and flags, as the program describes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::markdown::{Page, code, codes};
use super::tables::Row;

/// Each under its whole name, as in `windlass app sync`.
static COMMANDS: LazyLock<Vec<Command>> = LazyLock::new(|| {
    let output = std::process::Command::new(crate::harness::binary()).arg("describe").output().unwrap();
    serde_json::from_slice::<Command>(&output.stdout).unwrap().flatten("")
});

#[derive(Deserialize)]
struct Command {
    name: String,
    aliases: Vec<String>,
    about: Option<String>,
    arguments: Vec<Argument>,
    commands: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Argument {
    long: Option<String>,
    short: Option<char>,
    value: Option<String>,
    choices: Vec<String>,
    variable: Option<String>,
    default: String,
    help: Option<String>,
    is_global: bool,
}

impl Command {
    fn flatten(mut self, parent: &str) -> Vec<Self> {
        self.name = format!("{parent} {}", self.name).trim().to_owned();
        let below: Vec<Self> =
            std::mem::take(&mut self.commands).into_iter().flat_map(|one| one.flatten(&self.name)).collect();
        [self].into_iter().chain(below).collect()
    }
}

impl Argument {
    fn flag(&self) -> String {
        self.long.as_ref().map(|long| format!("--{long}")).unwrap_or_default()
    }

    fn usage(&self) -> String {
        let short = self.short.map(|short| format!("-{short},")).unwrap_or_default();
        code(format!("{short} {} {}", self.flag(), self.value.as_deref().unwrap_or_default()).trim())
    }

    /// The help of a flag whose default is worked out at the start ends with that default.
    fn default_and_meaning(&self) -> [String; 2] {
        let help = prose(self.help.as_deref().unwrap_or_default());
        let (meaning, default) = match help.split_once(" [default: ") {
            Some((meaning, default)) => (meaning, default.trim_end_matches(']').to_owned()),
            None => (&*help, code(&self.default)),
        };
        let choices = codes(self.choices.iter().map(String::as_str));
        let meaning = (!meaning.is_empty()).then(|| format!("{meaning}."));
        let choices = (!choices.is_empty()).then(|| format!("Values: {choices}."));
        [default, Vec::from_iter(meaning.into_iter().chain(choices)).join(" ")]
    }
}

/// Help is plain text, in which these characters mean nothing.
fn prose(help: &str) -> String {
    let escaped = |text: &str| text.replace('*', "\\*").replace('<', "\\<").replace('~', "\\~");
    let parts = help.split('`').enumerate().map(|(at, part)| if at % 2 == 0 { escaped(part) } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("`")
}

pub fn page() -> Page {
    let introduction = "`windlass COMMAND --help` prints the same. A flag wins over its variable.";
    COMMANDS.iter().skip(1).fold(Page::new("Commands and flags", introduction), |page, command| {
        let mut about = format!("{}.", prose(command.about.as_deref().unwrap_or_default()));
        if !command.aliases.is_empty() {
            about += &format!(" Also called {}.", codes(command.aliases.iter().map(String::as_str)));
        }
        if command.arguments.iter().any(|argument| argument.is_global) {
            about += " Its subcommands take these flags too.";
        }
        let row = |argument: &Argument| {
            let variable = code(argument.variable.as_deref().unwrap_or_default());
            [[argument.usage(), variable], argument.default_and_meaning()].concat()
        };
        page.text(&format!("{} {}", "#".repeat(command.name.split(' ').count()), command.name))
            .text(&about)
            .table(&["argument", "variable", "default", "meaning"], command.arguments.iter().map(row))
    })
}

pub fn variables() -> impl Iterator<Item = &'static str> {
    COMMANDS.iter().flat_map(|command| &command.arguments).filter_map(|argument| argument.variable.as_deref())
}

/// The variable, flag, default and meaning of each variable that the commands with such a name take. Of several
/// commands with one variable, the first counts.
pub fn variable_rows(is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&'static str, Row> {
    let mut rows = BTreeMap::new();
    for argument in COMMANDS.iter().filter(|command| is_wanted(&command.name)).flat_map(|command| &command.arguments) {
        if let Some(variable) = argument.variable.as_deref() {
            rows.entry(variable)
                .or_insert([[code(variable), code(&argument.flag())], argument.default_and_meaning()].concat());
        }
    }
    rows
}

#[test]
fn every_command_has_help_and_every_flag_has_that_or_a_list_of_values() {
    let is_bare = |one: &&Argument| one.long.is_some() && one.help.is_none() && one.choices.is_empty();
    let mut bare = Vec::new();
    for Command { name, about, arguments, .. } in COMMANDS.iter() {
        bare.extend(about.is_none().then(|| name.clone()));
        bare.extend(arguments.iter().filter(is_bare).map(|one| format!("{name} {}", one.usage())));
    }
    assert!(bare.is_empty(), "give each of these a doc comment: {bare:#?}");
}
