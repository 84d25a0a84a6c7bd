//! Who is to hear of an Application: by its annotations, its project's, and the default subscriptions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use windlass_api::{AppProject, Application, StringMap, any_case};
use windlass_core::yaml;

use crate::Config;

const SUBSCRIBE: &str = "notifications.argoproj.io/subscribe.";
const LIST: &str = "notifications.argoproj.io/subscriptions";
/// Argo CD still reads this older form on projects, alone or after a trigger's name.
const RECIPIENTS: &str = "recipients.argocd-notifications.argoproj.io";

/// Whoever may write an Application can subscribe, and must not be able to flood the services.
const MAX_SUBSCRIPTIONS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Destination {
    pub service: String,
    pub recipient: String,
}

impl Destination {
    /// `SERVICE` or `SERVICE:RECIPIENT`.
    pub fn parse(text: &str) -> Self {
        let (service, recipient) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        Self { service: service.into(), recipient: recipient.into() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}{}", self.service, if self.recipient.is_empty() { "" } else { ":" }, self.recipient)
    }
}

#[derive(Default)]
pub struct Subscriptions {
    pub by_trigger: BTreeMap<String, BTreeSet<Destination>>,
    pub problems: Vec<String>,
    count: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    trigger: Vec<String>,
    destinations: Vec<ListedDestination>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedDestination {
    service: String,
    recipients: Vec<String>,
}

impl Subscriptions {
    /// The administrator's come first, so that the limit never cuts those.
    pub fn of(config: &Config, application: &Application, project: Option<&AppProject>) -> Self {
        let mut found = Self::default();
        for default in
            config.subscriptions.iter().filter(|default| default.selector.matches(&application.metadata.labels))
        {
            let triggers = if default.triggers.is_empty() { defaults(config, "") } else { &default.triggers };
            default.destinations.iter().for_each(|destination| found.add(triggers, destination));
        }
        if let Some(project) = project {
            found.read(config, &project.metadata.annotations);
            found.read_recipients(config, &project.metadata.annotations);
        }
        found.read(config, &application.metadata.annotations);
        if found.count > MAX_SUBSCRIPTIONS {
            found.problems.push(format!("there are more than {MAX_SUBSCRIPTIONS} subscriptions; the rest get nothing"));
        }
        found
    }

    pub fn is_empty(&self) -> bool {
        self.by_trigger.is_empty() && self.problems.is_empty()
    }

    pub(crate) fn has(&self, trigger: &str, destination: &Destination) -> bool {
        self.by_trigger.get(trigger).is_some_and(|destinations| destinations.contains(destination))
    }

    fn add(&mut self, triggers: &[String], destination: &Destination) {
        if triggers.is_empty() && self.count < MAX_SUBSCRIPTIONS {
            self.count += 1;
            self.problems
                .push(format!("the subscription of {destination} names no trigger, and there are no defaultTriggers"));
        }
        for trigger in triggers {
            if self.count >= MAX_SUBSCRIPTIONS {
                self.count += 1;
                return;
            }
            self.count += usize::from(self.by_trigger.entry(trigger.clone()).or_default().insert(destination.clone()));
        }
    }

    fn add_all<'a>(
        &mut self,
        config: &Config,
        triggers: &[String],
        service: &str,
        recipients: impl Iterator<Item = &'a str>,
    ) {
        let triggers = if triggers.is_empty() { defaults(config, service) } else { triggers };
        recipients.for_each(|recipient| {
            self.add(triggers, &Destination { service: service.into(), recipient: recipient.into() })
        });
    }

    fn read(&mut self, config: &Config, annotations: &StringMap) {
        for (name, value) in annotations {
            if let Some(rest) = name.strip_prefix(SUBSCRIBE) {
                let (trigger, service) = match rest.split('.').collect::<Vec<_>>()[..] {
                    [trigger, service, ..] => (Some(trigger.to_owned()), service),
                    _ => (None, rest),
                };
                let recipients = value.split(';').map(str::trim).filter(|one| !one.is_empty() || value.is_empty());
                self.add_all(config, trigger.as_slice(), service, recipients);
            } else if name.starts_with(LIST) {
                let parsed = yaml::parse(value).map_err(|error| error.to_string());
                match parsed
                    .and_then(|list| any_case::from_yaml::<Vec<Listed>>(&list).map_err(|error| error.to_string()))
                {
                    Ok(list) => {
                        for Listed { trigger, destinations } in list.value {
                            for ListedDestination { service, recipients } in destinations {
                                self.add_all(config, &trigger, &service, recipients.iter().map(String::as_str));
                            }
                        }
                    }
                    Err(cause) => self.problems.push(format!("the annotation {name} is invalid: {cause}")),
                }
            }
        }
    }

    fn read_recipients(&mut self, config: &Config, annotations: &StringMap) {
        for (name, value) in annotations {
            let Some(trigger) = name.strip_suffix(RECIPIENTS).map(|trigger| trigger.trim_end_matches('.')) else {
                continue;
            };
            let named = Some(trigger.to_owned()).filter(|trigger| !trigger.is_empty());
            for Destination { service, recipient } in
                value.split(',').filter(|one| !one.trim().is_empty()).map(Destination::parse)
            {
                self.add_all(config, named.as_slice(), &service, [recipient.as_str()].into_iter());
            }
        }
    }
}

fn defaults<'a>(config: &'a Config, service: &str) -> &'a [String] {
    config.default_triggers.get(service).or(config.default_triggers.get("")).map_or(&[], Vec::as_slice)
}
