//! `argocd-cmd-params-cm` as a source of flags. A flag or a variable that is given wins over it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};
use windlass_api::StringMap;
use windlass_appset::GeneratorOptions;
use windlass_cluster::{Api, Resource};
use windlass_core::settings::parameters::{self, Assignment, CONFIG_MAP, Refusal, SCM_ROOT_CA_PATH};
use windlass_inspect::Context;
use windlass_store::StartError;

use crate::commands::Cli;

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum ParamsError {
    #[error(transparent)]
    Unreadable(#[from] StartError),
    #[error(transparent)]
    Invalid(#[from] InvalidValue),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    CommandLine(#[from] clap::Error),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the key {key} of {CONFIG_MAP} has no valid value for --{flag}; fix it, or set {variable}")]
pub struct InvalidValue {
    key: &'static str,
    flag: String,
    variable: &'static str,
}

/// The ConfigMap as it was at the start.
pub struct Params {
    pub data: StringMap,
    /// The flags that have a value other than their default.
    given: BTreeSet<String>,
    invalid: Vec<InvalidValue>,
    applied: Vec<Assignment>,
    overridden: Vec<Assignment>,
}

/// The running command's flags, read again with the ConfigMap in place of their defaults. A value that its flag does
/// not take is left out, and reported by [`Params::check`].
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
    let (mut applied, mut overridden, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for assignment in parameters::assignments(&data) {
        let Assignment { key, variable, value } = &assignment;
        let Some(argument) = command.get_arguments().find(|one| one.get_env().is_some_and(|name| name == *variable))
        else {
            continue;
        };
        if is_given(&matches, argument.get_id().as_str()) {
            overridden.push(assignment);
            continue;
        }
        let flag = argument.get_long().unwrap_or_default();
        match (argument.get_action().takes_values(), value.as_str()) {
            (false, "false") => {}
            (false, "true") => arguments.push(format!("--{flag}").into()),
            _ => arguments.push(format!("--{flag}={value}").into()),
        }
        if let Ok((_, with_key)) = parse(&arguments) {
            matches = with_key;
            applied.push(assignment);
        } else {
            arguments.pop();
            invalid.push(InvalidValue { key, flag: flag.into(), variable });
        }
    }
    let ids = command.get_arguments().map(|argument| argument.get_id().to_string());
    let given = ids.filter(|id| is_given(&matches, id)).collect();
    Ok((matches, Params { data, given, invalid, applied, overridden }))
}

fn is_given(matches: &ArgMatches, id: &str) -> bool {
    matches.ids().any(|known| known == id) && matches.value_source(id) != Some(ValueSource::DefaultValue)
}

impl Params {
    /// Fails if Windlass must not start with this ConfigMap.
    pub fn check(&self) -> Result<(), ParamsError> {
        if let Some(invalid) = self.invalid.first() {
            return Err(invalid.clone().into());
        }
        parameters::refusals(&self.data).into_iter().next().map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    /// The values that `windlass run` would refuse for its flags, but for those that this command overrides.
    pub fn invalid_for_run(&self) -> Result<Vec<InvalidValue>, ParamsError> {
        let mut invalid = merge(vec!["windlass".into(), "run".into()], self.data.clone())?.1.invalid;
        invalid.retain(|one| self.overridden.iter().all(|assignment| assignment.key != one.key));
        Ok(invalid)
    }

    pub fn is_given(&self, flag_id: &str) -> bool {
        self.given.contains(flag_id)
    }

    /// Reads the certificates that the ConfigMap names for SCM providers, unless the flag has named some.
    pub fn add_scm_root_ca(&self, options: &mut GeneratorOptions) -> Result<(), Refusal> {
        let path = self.data.get(SCM_ROOT_CA_PATH).map_or("", |path| path.trim());
        if !path.is_empty() && options.scm_root_ca.is_empty() {
            options.scm_root_ca = std::fs::read_to_string(path).map_err(|error| Refusal {
                key: SCM_ROOT_CA_PATH,
                reason: format!(
                    "cannot read {path}: {error}; mount the file there, or name it in WINDLASS_SCM_ROOT_CA"
                ),
            })?;
        }
        Ok(())
    }

    /// Says what became of the keys. Those that Windlass lacks are warnings of the settings.
    pub fn log(&self) {
        for Assignment { key, variable, .. } in &self.applied {
            tracing::info!("the key {key} of {CONFIG_MAP} sets {variable}");
        }
        for Assignment { key, variable, .. } in &self.overridden {
            let unless = if key.ends_with("listen.address") { ", where that names a host" } else { "" };
            tracing::info!("the key {key} of {CONFIG_MAP} gives way to {variable} or its flag{unless}");
        }
        let keys = parameters::inapplicable(&self.data).join(", ");
        if !keys.is_empty() {
            tracing::info!(keys, "these keys of {CONFIG_MAP} are about Argo CD's own processes, and do not apply");
        }
    }

    /// Warns of each later change that only a restart would follow.
    pub async fn follow(self, context: Arc<Context>) {
        let (running, mut settings) = (parameters::fixed_at_start(&self.data), context.store.settings.subscribe());
        let mut told = BTreeSet::new();
        loop {
            let stored = parameters::fixed_at_start(&settings.borrow_and_update().parameters);
            let mut changed: BTreeSet<_> = running.symmetric_difference(&stored).map(|(key, _)| *key).collect();
            changed.retain(|key| self.overridden.iter().all(|assignment| assignment.key != *key));
            for key in changed.difference(&told) {
                tracing::warn!("the key {key} of {CONFIG_MAP} has changed; restart Windlass to apply it");
            }
            told = changed;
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
        for key in [
            "applicationsetcontroller.policy",
            "server.insecure",
            "controller.sync.timeout.seconds",
            "server.tls.minversion",
        ] {
            assert!(
                merged("", &[(key, "perhaps")]).unwrap().1.check().is_err_and(|error| error.to_string().contains(key)),
                "{key}"
            );
        }
    }
}
