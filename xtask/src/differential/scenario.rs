//! What a scenario consists of, and how it reads in a report.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub number: u32,
    pub tracking: Tracking,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tracking {
    Annotation,
    Label,
    AnnotationAndLabel,
}

impl Tracking {
    pub const ALL: [Self; 3] = [Self::Annotation, Self::Label, Self::AnnotationAndLabel];

    /// The value of `application.resourceTrackingMethod`.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Annotation => "annotation",
            Self::Label => "label",
            Self::AnnotationAndLabel => "annotation+label",
        }
    }
}

/// A scenario has at most one of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    ConfigMap,
    ImmutableConfigMap,
    Secret,
    Claim,
    Job,
    FailingJob,
    Service,
    RoleBinding,
    ClusterRoleBinding,
    Namespace,
    /// The Namespace that the Applications deploy to at first.
    DestinationNamespace,
    Crd,
    /// An object of that CRD.
    Widget,
    /// A ConfigMap that is never in Git, and has the tracking annotation and label of another object.
    Copy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum App {
    Main,
    /// It is never automated, since two Applications that sync at once would race for an object.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub object: Object,
    /// Goes into a field that an update may change.
    pub value: u32,
    /// Goes into a field that no update may change, where the kind has one.
    pub immutable_value: u32,
    pub annotations: BTreeMap<&'static str, &'static str>,
}

impl Manifest {
    pub fn plain(object: Object) -> Self {
        Self { object, value: 0, immutable_value: 0, annotations: BTreeMap::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppSpec {
    pub automated: Option<Automated>,
    pub sync_options: Vec<&'static str>,
    pub uses_second_namespace: bool,
    /// It counts only when the Application is created.
    pub finalizer: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Automated {
    pub prune: bool,
    pub allow_empty: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SyncRequest {
    pub prune: bool,
    pub dry_run: bool,
    pub force: bool,
    /// The `apply` strategy, which runs no hooks.
    pub skips_hooks: bool,
    /// Empty for all.
    pub only: Vec<Object>,
    pub sync_options: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Commit(Vec<Edit>),
    CreateApp(App, AppSpec),
    UpdateApp(App, AppSpec),
    Sync(App, SyncRequest),
    DeleteApp(App),
    CreateByHand(Object),
    EditLive(Object, LiveEdit),
    CopyTracking(Object),
    Restrict(Restriction),
    /// Adds the CRD's group to `resource.exclusions`. The main Application declares the Widget at that time.
    ExcludeWidgets,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Declare(App, Manifest),
    Remove(App, Object),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LiveEdit {
    Annotate(&'static str, &'static str),
    AddOwner {
        is_controller: bool,
    },
    /// Its tracking annotation and label come to name this Application, or go.
    TrackBy(Option<App>),
}

/// What the project stops permitting. Each one replaces the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restriction {
    Nothing,
    KindOf(Object),
    FirstNamespace,
}

impl Scenario {
    /// Every object that may come to exist.
    pub fn objects(&self) -> Vec<Object> {
        let mut objects = Vec::new();
        for step in &self.steps {
            match step {
                Step::Commit(edits) => objects.extend(edits.iter().map(|edit| match edit {
                    Edit::Declare(_, manifest) => manifest.object,
                    Edit::Remove(_, object) => *object,
                })),
                Step::CreateByHand(object) => objects.push(*object),
                Step::CopyTracking(_) => objects.push(Object::Copy),
                _ => {}
            }
        }
        objects.sort();
        objects.dedup();
        objects
    }

    pub fn uses_second_namespace(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::UpdateApp(_, spec) if spec.uses_second_namespace))
    }
}

impl Display for Scenario {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "    tracking by {}", self.tracking.setting())?;
        self.steps.iter().zip(1..).try_for_each(|(step, number)| writeln!(out, "    {number:>2}. {step}"))
    }
}

impl Display for Step {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Commit(edits) => {
                write!(out, "commit")?;
                edits.iter().try_for_each(|edit| write!(out, "\n          {edit}"))
            }
            Self::CreateApp(app, spec) => {
                write!(out, "create the Application {app:?}: {spec}, finalizer {}", spec.finalizer.unwrap_or("none"))
            }
            Self::UpdateApp(app, spec) => write!(out, "change the Application {app:?}: {spec}"),
            Self::Sync(app, request) => write!(out, "sync {app:?}{request}"),
            Self::DeleteApp(app) => write!(out, "delete the Application {app:?}"),
            Self::CreateByHand(object) => write!(out, "create {object:?} by hand"),
            Self::EditLive(object, edit) => write!(out, "on the live {object:?}, {edit}"),
            Self::CopyTracking(object) => write!(out, "create a ConfigMap with the tracking of {object:?}"),
            Self::Restrict(Restriction::Nothing) => write!(out, "the project permits everything"),
            Self::Restrict(Restriction::KindOf(object)) => write!(out, "the project denies the kind of {object:?}"),
            Self::Restrict(Restriction::FirstNamespace) => write!(out, "the project permits only the second namespace"),
            Self::ExcludeWidgets => write!(out, "add the group of Widget to resource.exclusions"),
        }
    }
}

impl Display for Edit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Remove(app, object) => write!(out, "{app:?} drops {object:?}"),
            Self::Declare(app, Manifest { object, value, immutable_value, annotations }) => {
                write!(out, "{app:?} declares {object:?}, value {value}, immutable value {immutable_value}")?;
                annotations.iter().try_for_each(|(key, text)| write!(out, ", {key}: {text:?}"))
            }
        }
    }
}

impl Display for LiveEdit {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Annotate(key, text) => write!(out, "set {key}: {text:?}"),
            Self::AddOwner { is_controller } => write!(out, "add an owner reference with controller: {is_controller}"),
            Self::TrackBy(Some(app)) => write!(out, "make the tracking name {app:?}"),
            Self::TrackBy(None) => write!(out, "remove the tracking"),
        }
    }
}

impl Display for AppSpec {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.automated {
            Some(Automated { prune, allow_empty }) => write!(out, "automated, prune {prune}, allowEmpty {allow_empty}"),
            None => write!(out, "manual"),
        }?;
        let namespace = if self.uses_second_namespace { "second" } else { "first" };
        write!(out, ", syncOptions {:?}, to the {namespace} namespace", self.sync_options)
    }
}

impl Display for SyncRequest {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let flags = [
            (self.prune, "--prune"),
            (self.dry_run, "--dry-run"),
            (self.force, "--force"),
            (self.skips_hooks, "--strategy apply"),
        ];
        flags.iter().filter(|(is_set, _)| *is_set).try_for_each(|(_, flag)| write!(out, " {flag}"))?;
        self.only.iter().try_for_each(|object| write!(out, " --resource {object:?}"))
    }
}
