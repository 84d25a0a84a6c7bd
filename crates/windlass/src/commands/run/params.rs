//! `argocd-cmd-params-cm` as a source of flags. A flag or a variable that is given wins over it.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};
use windlass_api::StringMap;
use windlass_cluster::{Api, Resource};
use windlass_controller::{Context, StartError};
use windlass_core::settings::parameters::{self, Assignment, CONFIG_MAP};

use crate::commands::Cli;

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum ParamsError {
    #[error(transparent)]
    Unreadable(#[from] StartError),
    #[error("the key {key} of {CONFIG_MAP} has no valid value for --{flag}; mend it, or set {variable}")]
    Invalid { key: &'static str, flag: String, variable: &'static str },
    #[error(transparent)]
    CommandLine(#[from] clap::Error),
}

/// The ConfigMap as it was at the start.
pub struct Params {
    data: StringMap,
    applied: Vec<Assignment>,
    overridden: Vec<Assignment>,
}

/// The running command's flags, read again with the ConfigMap in place of their defaults.
pub async fn honour<Flags: FromArgMatches>(api: &Api, namespace: &str) -> Result<(Flags, Params), ParamsError> {
    let (matches, params) = merge(std::env::args_os().collect(), read(api, namespace).await?)?;
    Ok((Flags::from_arg_matches(&matches)?, params))
}

/// Going on without it could lift a limit that it sets, so a failure is an error.
async fn read(api: &Api, namespace: &str) -> Result<StringMap, StartError> {
    let config_maps = Resource::core("configmaps", namespace);
    let read = async {
        api.probe(&config_maps, PROBE_TIMEOUT).await?;
        api.get(&config_maps, CONFIG_MAP).await
    };
    let found = read.await.map_err(|cause| match cause.code() {
        None => StartError::NoCluster { server: api.server(), cause },
        Some(_) => StartError::Request { action: "list configmaps".into(), cause },
    })?;
    Ok(serde_json::from_value(found.unwrap_or_default()["data"].take()).unwrap_or_default())
}

/// The innermost subcommand, and what it was given.
fn parse(arguments: &[OsString]) -> Result<(Command, ArgMatches), clap::Error> {
    let mut command = Cli::command();
    let mut matches = command.try_get_matches_from_mut(arguments)?;
    while let Some((name, inner)) = matches.remove_subcommand() {
        (command, matches) = (command.find_subcommand(name).cloned().unwrap_or_default(), inner);
    }
    Ok((command, matches))
}

fn merge(mut arguments: Vec<OsString>, data: StringMap) -> Result<(ArgMatches, Params), ParamsError> {
    let (command, mut matches) = parse(&arguments)?;
    let (mut applied, mut overridden) = (Vec::new(), Vec::new());
    for assignment in parameters::assignments(&data) {
        let Assignment { key, variable, value } = &assignment;
        let Some(argument) = command.get_arguments().find(|one| one.get_env().is_some_and(|name| name == *variable))
        else {
            continue;
        };
        if matches.value_source(argument.get_id().as_str()).is_some_and(|source| source != ValueSource::DefaultValue) {
            overridden.push(assignment);
            continue;
        }
        let flag = argument.get_long().unwrap_or_default();
        match (argument.get_action().takes_values(), value.as_str()) {
            (false, "false") => {}
            (false, "true") => arguments.push(format!("--{flag}").into()),
            _ => arguments.push(format!("--{flag}={value}").into()),
        }
        matches = parse(&arguments).map_err(|_| ParamsError::Invalid { key, flag: flag.into(), variable })?.1;
        applied.push(assignment);
    }
    Ok((matches, Params { data, applied, overridden }))
}

impl Params {
    /// Says what became of the keys. Those that Windlass lacks are warnings of the settings.
    pub fn log(&self) {
        for Assignment { key, variable, .. } in &self.applied {
            tracing::info!("the key {key} of {CONFIG_MAP} sets {variable}");
        }
        for Assignment { key, variable, .. } in &self.overridden {
            tracing::info!("the key {key} of {CONFIG_MAP} gives way to {variable} or its flag");
        }
        let keys = parameters::inapplicable(&self.data).join(", ");
        if !keys.is_empty() {
            tracing::info!(keys, "these keys of {CONFIG_MAP} are about Argo CD's own processes, and do not apply");
        }
    }

    /// Warns of each later change that only a restart would follow.
    pub async fn follow(self, context: Arc<Context>) {
        let (running, mut settings) = (parameters::assignments(&self.data), context.settings.subscribe());
        let mut told = running.clone();
        loop {
            let stored = parameters::assignments(&settings.borrow_and_update().parameters);
            let is_overridden = |one: &&Assignment| self.overridden.iter().any(|other| other.variable == one.variable);
            let new = stored.iter().filter(|one| !running.contains(one) && !told.contains(one));
            let is_gone = |one: &&Assignment| {
                told.iter().any(|other| other.key == one.key) && !stored.iter().any(|other| other.key == one.key)
            };
            for Assignment { key, .. } in new.chain(running.iter().filter(is_gone)).filter(|one| !is_overridden(one)) {
                tracing::warn!("the key {key} of {CONFIG_MAP} has changed; restart Windlass to apply it");
            }
            told = stored;
            if settings.changed().await.is_err() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(flags: &str, entries: &[(&str, &str)]) -> Result<(ArgMatches, Params), ParamsError> {
        let data = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        merge(format!("windlass run {flags}").split_whitespace().map(OsString::from).collect(), data)
    }

    #[test]
    fn every_key_has_its_flag() {
        let (command, _) = parse(&["windlass".into(), "run".into()]).unwrap();
        for (key, variable) in parameters::variables() {
            assert!(command.get_arguments().any(|one| one.get_env().is_some_and(|name| name == variable)), "{key}");
        }
    }

    #[test]
    fn a_flag_wins_and_a_value_stays_a_value() {
        let entries = [
            ("application.namespaces", "--allow-exec=sh, b"),
            ("controller.log.level", "debug"),
            ("server.insecure", "TRUE"),
        ];
        let (matches, params) = merged("--log-level warn", &entries).unwrap();
        let run = super::super::Run::from_arg_matches(&matches).unwrap();
        assert_eq!((run.log_level, run.plaintext), (tracing::Level::WARN, true));
        assert_eq!((run.application_namespaces.len(), run.allow_exec.len()), (2, 0));
        assert_eq!(params.overridden[0].key, "controller.log.level");
    }

    #[test]
    fn a_bad_value_names_its_key() {
        for key in ["applicationsetcontroller.policy", "server.insecure", "controller.sync.timeout.seconds"] {
            assert!(merged("", &[(key, "perhaps")]).is_err_and(|error| error.to_string().contains(key)), "{key}");
        }
    }
}
