//! `windlass policy test`.

mod files;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::{Value, json};
use windlass_api::{Application, ChangePolicy, names};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster::ClusterSpec;
use windlass_core::object::ObjectKey;
use windlass_policy::{Amounts, Policies, PolicyAction, Requests, Stage, Verdict};

use self::files::FileError;
use super::trial::Output;
use super::{Outcome, exit};
use crate::terminal::{BAD, Line, PLAIN, Page, WARN, print_json};

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Print what the rules in a file say of some manifests
    Test(Test),
}

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 nothing worse than a warning, 1 a rule denies or asks for approval, 2 an error."
)]
pub struct Test {
    /// A file with one or more ChangePolicies
    policy: PathBuf,
    /// Files or directories that stand for one Application's render; `-` is standard input
    #[arg(required_unless_present_any = ["old", "app"])]
    manifests: Vec<PathBuf>,
    /// A file or directory that stands for what is live, for Change rules [default: nothing, so all is created]
    #[arg(long, value_name = "PATH")]
    old: Vec<PathBuf>,
    /// A file or directory that stands for the project's other Applications, for `requests.project` [default: nothing]
    #[arg(long, value_name = "PATH")]
    others: Vec<PathBuf>,
    /// A file with the Application that declares the manifests [default: one that every policy matches]
    #[arg(long, value_name = "FILE")]
    app: Option<PathBuf>,
    /// The name of the destination cluster
    #[arg(long, value_name = "NAME", default_value = names::IN_CLUSTER_NAME)]
    cluster_name: String,
    /// A label of the cluster [default: none, and every clusterSelector matches]
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    cluster_label: Vec<(String, String)>,
    /// What to print
    #[arg(long, short, value_enum, default_value = "text")]
    output: Output,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), value.trim().into())).ok_or("write it as KEY=VALUE")
}

pub fn run(PolicyCommand::Test(test): PolicyCommand) -> Outcome {
    let verdicts = test.verdicts()?;
    let count = |action| verdicts.iter().filter(|verdict| verdict.action == action).count();
    let (denied, held) = (count(PolicyAction::Deny), count(PolicyAction::Confirm));
    match test.output {
        Output::Json => print_json(&json!({"verdicts": verdicts}))?,
        Output::Text => {
            let mut page = Page::default();
            for verdict in &verdicts {
                let style = if verdict.action == PolicyAction::Deny { BAD } else { WARN };
                page.paragraph(Line::styled(style, format!("{:8}", verdict.action)), PLAIN, &verdict.to_string());
            }
            page.line(format!("{denied} denied, {held} to approve, {} warned of", count(PolicyAction::Warn)));
            page.print()?
        }
    };
    exit::answer(denied + held == 0)
}

impl Test {
    fn verdicts(&self) -> Result<Vec<Verdict>, FileError> {
        let mut policies = files::policies(&self.policy)?;
        if self.cluster_label.is_empty() {
            policies.iter_mut().for_each(|policy| policy.spec.r#match.cluster_selector = Default::default());
        }
        let given = self.app.as_deref().map(files::application).transpose()?;
        let app = given.clone().unwrap_or_else(stand_in);
        let [objects, old, others] = [&self.manifests, &self.old, &self.others]
            .map(|paths| files::objects(paths, &app.spec.destination.namespace));
        let (objects, old, others) = (objects?, old?, others?);
        let others = Ok(Amounts::of_objects(&others, &[]));
        let requests =
            Requests { app: Amounts::of_objects(&objects, &old), old_app: Amounts::of_objects(&old, &[]), others };

        let (as_written, mut verdicts) = (Policies::compile(&policies), Vec::new());
        let before = files::applications(&old)?;
        for application in given.iter().chain(&files::applications(&objects)?) {
            let old = before.iter().find(|old| old.metadata.name == application.metadata.name);
            verdicts.extend(as_written.check_edit_with(old, application, |side| Arc::new(self.cluster(side))));
        }
        let policies = if given.is_some() { as_written } else { Policies::compile(&for_any_application(policies)) };
        let selected = policies.select(&app, &self.cluster(&app)).with_requests(Some(&requests));
        if given.is_some()
            && ![Stage::Application, Stage::Manifest, Stage::Change].into_iter().any(|stage| selected.has(stage))
        {
            Line::from("windlass: no rule applies to this Application and cluster").tell();
        }
        verdicts.extend(selected.check_manifests(&objects));
        verdicts.extend(selected.check_changes(&changes(old, &objects)));
        Ok(verdicts)
    }

    fn cluster(&self, application: &Application) -> ClusterSpec {
        let server = Some(&*application.spec.destination.server).filter(|server| !server.is_empty());
        ClusterSpec {
            name: self.cluster_name.clone(),
            server: server.unwrap_or(names::IN_CLUSTER_SERVER).into(),
            labels: self.cluster_label.iter().cloned().collect(),
            ..ClusterSpec::default()
        }
    }
}

fn stand_in() -> Application {
    let mut application = Application::default();
    application.metadata.name = "test".into();
    application.spec.destination.server = names::IN_CLUSTER_SERVER.into();
    application.spec.destination.namespace = "default".into();
    application
}

fn for_any_application(mut policies: Vec<ChangePolicy>) -> Vec<ChangePolicy> {
    for selection in policies.iter_mut().map(|policy| &mut policy.spec.r#match) {
        (selection.projects, selection.application_selector) = Default::default();
    }
    policies
}

/// Without a cluster, any difference is an update, and nothing is known to need a replacement.
fn changes(old: Vec<Value>, new: &[Value]) -> Vec<Change> {
    let mut old: BTreeMap<ObjectKey, Value> = old.into_iter().map(|object| (ObjectKey::of(&object), object)).collect();
    let change = |verb, key, object, old_object| Change {
        verb,
        key,
        uid: String::new(),
        reason: String::new(),
        is_hook: false,
        object,
        old_object,
    };
    let mut changes = Vec::new();
    for object in new {
        let key = ObjectKey::of(object);
        match old.remove(&key) {
            Some(same) if same == *object => {}
            None => changes.push(change(ChangeVerb::Create, key, Some(object.clone()), None)),
            earlier => changes.push(change(ChangeVerb::Update, key, Some(object.clone()), earlier)),
        }
    }
    changes.extend(old.into_iter().map(|(key, object)| change(ChangeVerb::Delete, key, None, Some(object))));
    changes
}
