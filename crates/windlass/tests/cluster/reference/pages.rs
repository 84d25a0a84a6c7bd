//! What stands on each page.

use std::collections::{BTreeMap, BTreeSet};

use windlass_core::conditions::{ConditionType, MAX_OF_ONE_TYPE};
use windlass_core::options;
use windlass_core::settings::{keys, parameters};

use super::commands;
use super::markdown::{Page, code, codes, with_names};
use super::tables::{self, Row, TABLES};

const KEY: [&str; 2] = ["key", "meaning"];

pub fn all() -> Vec<(&'static str, String)> {
    let pages = [
        ("variables.md", variables(), "Environment variables"),
        ("commands.md", commands::page(), "Commands and flags"),
        ("settings.md", settings(), "The keys of `argocd-cm`, and of the other ConfigMaps and Secrets"),
        ("parameters.md", parameters(), "The keys of `argocd-cmd-params-cm`"),
        ("annotations.md", annotations(), "Annotations, labels and finalizers"),
        ("sync-options.md", sync_options(), "Sync options and compare options"),
        ("conditions.md", conditions(), "The conditions of Applications, ApplicationSets and ChangePolicies"),
        ("metrics.md", metrics(), "Prometheus metrics"),
    ];
    let links: Vec<String> = pages.iter().map(|(file, _, topic)| format!("- [{topic}]({file})")).collect();
    let index =
        Page::new("Every name", "These pages are made from the code, and a test fails while they differ from it.");
    let written = pages.into_iter().map(|(file, page, _)| (file, page.finish()));
    written.chain([("README.md", index.text(&links.join("\n")).finish())]).collect()
}

fn variables() -> Page {
    let processes = ["windlass run", "windlass agent", "windlass plugin-server"];
    let (headings, others) = (["variable", "flag", "default", "meaning"], ["variable", "meaning"]);
    let introduction = "A flag wins over its variable, and both over a [key of `argocd-cmd-params-cm`](parameters.md). Lists\n\
                        are separated by commas. In the chart, variables go in `pod.env`.";
    let of_process = |page: Page, name: &&str| {
        page.section(name).table(&headings, commands::variable_rows(|command| command == *name).into_values())
    };
    let of_run = commands::variable_rows(|command| command == processes[0]);
    let mut rest = commands::variable_rows(|command| !processes.contains(&command));
    rest.retain(|variable, _| !of_run.contains_key(variable));
    (processes.iter().fold(Page::new("Environment variables", introduction), of_process))
        .section("Other commands")
        .text("They also take some variables of `windlass run`. [Each command](commands.md) lists its own.")
        .table(&headings, rest.into_values())
        .section("Variables without a flag")
        .listed(&others, "variables")
        .section("Cloud identities")
        .listed(&others, "cloudVariables")
        .section("The build environment")
        .text("Windlass sets these for a render. A source's parameters may refer to them as `$NAME`.")
        .listed(&others, "buildEnvironment")
}

/// A key that ends in a dot stands for all that begin so.
fn key(name: &str) -> String {
    code(&if name.ends_with('.') { format!("{name}*") } else { name.to_owned() })
}

fn settings() -> Page {
    let introduction = "These ConfigMaps and Secrets are in Windlass's own namespace, and are followed without a restart.\n\
                        `argocd-cmd-params-cm` has [a page of its own](parameters.md).";
    let supported =
        keys::SUPPORTED.iter().map(|(name, default, meaning)| vec![key(name), code(default), (*meaning).into()]);
    Page::new("Settings", introduction)
        .section("argocd-cm")
        .table(&["key", "default", "meaning"], supported)
        .text("Any other key has no effect, and gives a warning in the log. For these, the warning says more:")
        .table(&["key", "advice"], keys::ADVICE.iter().map(|(name, advice)| vec![key(name), (*advice).into()]))
        .section("argocd-rbac-cm")
        .listed(&KEY, "rbac")
        .section("argocd-secret")
        .text("A setting may refer to any further key as `$KEY`.")
        .listed(&KEY, "serverSecret")
        .section("argocd-notifications-cm")
        .listed(&KEY, "notifications")
        .section("Certificates and keys")
        .listed(&["key", "ConfigMap", "meaning"], "certificates")
        .section("Repository Secrets")
        .text("They have the label `argocd.argoproj.io/secret-type` with `repository` or `repo-creds`.")
        .listed(&KEY, "repositorySecret")
        .section("Cluster Secrets")
        .text("They have the label `argocd.argoproj.io/secret-type: cluster`.")
        .listed(&KEY, "clusterSecret")
        .section("SOPS keys")
        .text("These Secrets have the label `windlass.dev/secret-type: sops-key`.")
        .listed(&KEY, "sopsSecret")
}

fn parameters() -> Page {
    let is_fixed: BTreeMap<&str, bool> = parameters::typed_keys().into_iter().collect();
    let described: BTreeSet<&str> = tables::names_in("parameters").collect();
    assert_eq!(
        described,
        is_fixed.keys().copied().collect(),
        "tables.yaml must have the parameters that the code reads"
    );
    let typed = |at_start: bool| {
        let rows =
            TABLES["parameters"].iter().filter(|row| tables::names(&row[0]).all(|key| is_fixed[key] == at_start));
        rows.map(with_names).collect::<Vec<Row>>()
    };
    assert_eq!(typed(false).len() + typed(true).len(), TABLES["parameters"].len(), "a row mixes two kinds of key");
    let of_variables = parameters::variables().filter(|(key, _)| !is_fixed.contains_key(key));
    let lacking = parameters::LACKING
        .iter()
        .map(|(key, usual, instead)| vec![code(key), codes(usual.iter().copied()), (*instead).into()]);
    let inapplicable: Vec<String> =
        parameters::INAPPLICABLE.iter().map(|pattern| format!("- {}", code(pattern))).collect();
    let headings = ["key", "default", "meaning"];
    let introduction = "**A value that Windlass cannot read or follow stops its start**, with a message that names the key.\n\
                        `windlass migrate check` lists each such value. An empty value counts as unset. In the chart, these keys go in\n\
                        `config.params`.";
    Page::new("argocd-cmd-params-cm", introduction)
        .section("Keys that are followed without a restart")
        .table(&headings, typed(false))
        .text("If one of these becomes unreadable while Windlass runs, it logs a warning. For a key about ApplicationSets or\n\
               their generators, no ApplicationSet writes until that is fixed. `Replace=true` is refused, and the others take\n\
               their defaults.")
        .section("Keys that are read at the start")
        .text("A later change logs that it needs a restart.")
        .table(&headings, typed(true))
        .text("A process with only the repo role cannot read the ConfigMap. Its callers send the keys about sources with each\n\
               request. The chart gives it the `otlp` keys of `config.params`, and its listen addresses from there or from the\n\
               stored ConfigMap.")
        .section("Keys that stand for variables")
        .text("These too are read at the start. A flag or [variable](variables.md#windlass-run) that is given wins over its key.\n\
               Of two keys for one variable, the first counts. `enable.scm.providers` is the opposite of its variable.")
        .table(&["key", "variable"], of_variables.map(|(key, variable)| vec![code(key), code(variable)]))
        .section("Keys without effect")
        .text("These turn on something that Windlass lacks, and restrict nothing. They give a warning, as an unknown key does.")
        .table(&["key", "no warning with", "in Windlass"], lacking)
        .text("Those that match these globs wire or tune Argo CD's own processes. The log lists them once.")
        .text(&inapplicable.join("\n"))
}

fn annotations() -> Page {
    let annotation = ["annotation", "meaning"];
    Page::new(
        "Annotations, labels and finalizers",
        "Those under `windlass.dev` are Windlass's own, and Argo CD ignores them.",
    )
    .section("Annotations")
    .text("### On Applications")
    .listed(&annotation, "applicationAnnotations")
    .text("### On the objects that they deploy")
    .listed(&annotation, "objectAnnotations")
    .text("### Written by Windlass")
    .listed(&["annotation", "on", "holds"], "ownAnnotations")
    .section("Labels")
    .listed(&["label", "on", "meaning"], "labels")
    .section("Finalizers")
    .listed(&["finalizer", "set by", "meaning"], "finalizers")
    .section("Entries of operation.info")
    .listed(&["name", "meaning"], "operationEntries")
    .section("Annotations and labels without effect")
    .listed(&["name", "why"], "unusedAnnotations")
}

fn sync_options() -> Page {
    let known = options::KNOWN
        .iter()
        .map(|(name, values, meaning)| vec![code(name), codes(values.iter().copied()), (*meaning).into()]);
    let protective: Vec<String> = options::PROTECTIVE.iter().map(|(name, value)| format!("{name}={value}")).collect();
    Page::new("Sync options and compare options", "Each is written as `NAME=VALUE`, such as `CreateNamespace=true`.")
        .section("Sync options")
        .text("Set them in `spec.syncPolicy.syncOptions`, or for one object in `argocd.argoproj.io/sync-options`, which wins.\n\
               An unknown one gives an `UnsupportedSettingWarning`.")
        .table(&["option", "values", "meaning"], known)
        .text("Letter case counts, as in Argo CD, except in those that protect:")
        .text(&format!("{}.", codes(protective.iter().map(String::as_str))))
        .section("Compare options")
        .text("They go in the annotation `argocd.argoproj.io/compare-options`.")
        .listed(&["option", "on", "meaning"], "compareOptions")
}

fn conditions() -> Page {
    let of_application = ConditionType::ALL.iter().map(|kind| vec![code(kind.as_str()), kind.meaning().into()]);
    Page::new("Conditions", "They are in `status.conditions`, each with a message that says more.")
        .section("Applications")
        .text(&format!(
            "A type that ends in `Error` stops something, and one that ends in `Warning` does not. At most {MAX_OF_ONE_TYPE} of a type\nare listed."
        ))
        .table(&["type", "cause"], of_application)
        .section("ApplicationSets")
        .listed(&["type", "when it is `True`"], "applicationSetConditions")
        .section("ChangePolicies")
        .listed(&["type", "when it is `True`"], "policyConditions")
}

fn metrics() -> Page {
    let introduction = "Every process serves `/metrics` at `WINDLASS_METRICS_LISTEN`. The names that begin with `argocd_`, and their labels,\n\
                        are Argo CD's. Each Application and cluster is reported by one controller, so sum over all of them.";
    let sections = [
        ("Controllers", "controllerMetrics"),
        ("Controllers and servers", "callerMetrics"),
        ("The repo role", "repoMetrics"),
        ("Agents", "agentMetrics"),
    ];
    sections.into_iter().fold(Page::new("Metrics", introduction), |page, (title, table)| {
        let row = |row: &Row| vec![code(&row[0]), row[1].clone(), codes(tables::names(&row[2])), row[3].clone()];
        page.section(title).table(&["metric", "type", "labels", "meaning"], TABLES[table].iter().map(row))
    })
}
