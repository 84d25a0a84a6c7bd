//! `windlass migrate values`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clap::Args;
use serde_json::Value;
use windlass_api::{Application, SyncCode};
use windlass_cluster::{Api, ApiError, ClusterError, Resource};
use windlass_core::diff::last_declared;
use windlass_core::migration::values::{Installation, Translation, translate};
use windlass_core::migration::{Component, NAME_LABEL, deploys_argo_cd};
use windlass_core::object::{ObjectKey, items, set_field, split_api_version};
use windlass_core::yaml;
use windlass_inspect::{Context, InspectError, Inspector};

use super::installation::InstallationError;
use crate::client::{Allowances, Kube};
use crate::commands::{Outcome, exit, print, sandbox_worker};
use crate::terminal::{BAD, BOLD, Line, NOTE, PLAIN, Page};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The API version, kind and plural of what is read whether or not an Application declares it.
const NAMESPACED: [(&str, &str, &str); 11] = [
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "Secret", "secrets"),
    ("v1", "Service", "services"),
    ("v1", "ServiceAccount", "serviceaccounts"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "StatefulSet", "statefulsets"),
    ("monitoring.coreos.com/v1", "ServiceMonitor", "servicemonitors"),
    ("networking.k8s.io/v1", "Ingress", "ingresses"),
    ("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
    (RBAC, "Role", "roles"),
    (RBAC, "RoleBinding", "rolebindings"),
];
const CLUSTER_WIDE: [(&str, &str, &str); 2] =
    [(RBAC, "ClusterRole", "clusterroles"), (RBAC, "ClusterRoleBinding", "clusterrolebindings")];

type Objects = BTreeMap<ObjectKey, Value>;

#[derive(Args)]
#[command(
    after_help = "The values go to standard output, and hold no secret. What they lack, and the next step, go to standard error.\n\
    Exit status: 0 all is carried over, 1 something is not, 2 the installation could not be read."
)]
pub struct Values {
    /// The Application that deploys Argo CD [default: the one whose objects include Argo CD's controller]
    #[arg(long, value_name = "NAME")]
    application: Option<String>,
    /// Leave Argo CD's Dex running, in place of one that the chart runs
    #[arg(long)]
    keep_dex: bool,
    #[command(flatten)]
    kube: Kube,
}

#[derive(Debug, thiserror::Error)]
enum ValuesError {
    #[error("there is no Application {0}; name the one that deploys Argo CD")]
    UnknownApplication(String),
    #[error("the Applications {0} all deploy Argo CD's controller; choose one with --application")]
    SeveralApplications(String),
    #[error("cannot read the Application that deploys Argo CD: {0}")]
    Application(#[from] InspectError),
    #[error("cannot read the {key}: {cause}")]
    Object { key: ObjectKey, cause: Box<ClusterError> },
}

pub async fn run(given: Values) -> Outcome {
    let (api, namespace) = (given.kube.api().await?, given.kube.namespace.as_str());
    let data_dir = tempfile::Builder::new().prefix("windlass-").tempdir()?;
    let options = given.kube.options(data_dir.path(), Allowances::default());
    let context = Context::connect(api.clone(), options, sandbox_worker::sandbox()?).await?;
    let (mut live, mut missing) = (Objects::new(), Vec::new());
    for kind in NAMESPACED {
        live.extend(list(&api, kind, namespace).await.map_err(InstallationError::from)?);
    }
    if context.store.applications.all().is_empty()
        && !live.contains_key(&ObjectKey::new("", "ConfigMap", namespace, "argocd-cm"))
    {
        return Err(InstallationError::Absent(namespace.into()).into());
    }
    for kind in CLUSTER_WIDE {
        match list(&api, kind, "").await {
            Err(error) if error.code() == Some(403) => {
                missing.push(format!("you may not list {}, so the values grant no cluster-wide right", kind.2))
            }
            listed => live.extend(listed.map_err(InstallationError::from)?),
        }
    }
    let application = find_application(&context, &live, given.application.as_deref())?;
    let declared = match &application {
        Some(application) => declared(&context, application, &mut live, &mut missing).await?,
        None => Objects::new(),
    };
    let mut translation = translate(&Installation {
        namespace,
        application: application.as_deref(),
        live,
        declared,
        supports_service: windlass_notify::is_supported,
        keeps_dex: given.keep_dex,
    });
    translation.missing.extend(missing);
    print(&yaml::to_string(&translation.values))?;
    remarks(&translation, namespace, application.as_deref()).tell();
    exit::answer(translation.missing.is_empty())
}

/// A kind that the cluster does not serve has no objects.
async fn list(
    api: &Api,
    (api_version, kind, plural): (&str, &str, &str),
    namespace: &str,
) -> Result<Objects, ApiError> {
    let (group, version) = split_api_version(api_version);
    let listed = match api.list(&Resource::new(group, version, plural, namespace), "").await {
        Err(error) if error.is_not_found() => Vec::new(),
        listed => listed?,
    };
    let keyed = |mut object: Value| {
        set_field(&mut object, &["apiVersion"], api_version.into());
        set_field(&mut object, &["kind"], kind.into());
        (ObjectKey::of(&object), object)
    };
    Ok(listed.into_iter().map(keyed).collect())
}

fn find_application(
    context: &Context,
    live: &Objects,
    name: Option<&str>,
) -> Result<Option<Arc<Application>>, ValuesError> {
    let workloads: Vec<_> = live.iter().filter(|(key, _)| key.group == "apps").map(|(_, one)| one.clone()).collect();
    let mut found = context.store.applications.all();
    found.retain(|one| {
        name.map_or_else(
            || deploys_argo_cd(one, &context.store.namespaces.control_plane, &workloads),
            |name| one.metadata.name == name,
        )
    });
    match (found.as_slice(), name) {
        ([], Some(name)) => Err(ValuesError::UnknownApplication(name.into())),
        ([] | [_], _) => Ok(found.pop()),
        _ => Err(ValuesError::SeveralApplications(
            found.iter().map(|one| one.metadata.name.as_str()).collect::<Vec<_>>().join(", "),
        )),
    }
}

/// What the Application last applied. It needs no render, which may take a plugin or a key that this machine lacks.
async fn declared(
    context: &Arc<Context>,
    application: &Arc<Application>,
    live: &mut Objects,
    missing: &mut Vec<String>,
) -> Result<Objects, ValuesError> {
    let (inspector, mut declared) = (Inspector::open(context, application.clone()).await?, Objects::new());
    if application.status.sync_code() != SyncCode::Synced {
        let name = &application.metadata.name;
        missing.push(format!(
            "the Application {name} is not Synced, and these values go by the cluster; sync it, and run this again"
        ));
    }
    for resource in application.status.resources.iter().filter(|resource| !resource.hook && !resource.requires_pruning)
    {
        let (cluster, key) = (inspector.cluster(), ObjectKey::from(resource));
        let unreadable = |cause| ValuesError::Object { key: key.clone(), cause: Box::new(cause) };
        if let Some(object) = cluster.fetch(&key, &resource.version).await.map_err(unreadable)? {
            let schema = cluster.schema(&key, &resource.version).await.map_err(unreadable)?;
            declared.insert(key.clone(), last_declared(&schema, &object));
            live.insert(key, object);
        }
    }
    Ok(declared)
}

fn remarks(
    Translation { values, missing, notes, pruned, staying }: &Translation,
    namespace: &str,
    application: Option<&Application>,
) -> Page {
    let mut page = Page::default();
    missing.iter().for_each(|one| page.paragraph(Line::styled(BAD, "Not carried over: "), PLAIN, one));
    let mut note = |text: &str| page.paragraph(Line::styled(NOTE, "Note: "), PLAIN, text);
    notes.iter().for_each(|one| note(one));
    if !items(&values["keep"]).is_empty() {
        note(
            "the objects under keep may hold credentials, so they stay as they are; to change one from Git, declare it anew",
        );
    }
    let mut by_kind = BTreeMap::<&str, Vec<&str>>::new();
    pruned.iter().for_each(|key| by_kind.entry(&key.kind).or_default().push(&key.name));
    for (kind, names) in by_kind {
        page.paragraph(format!("To be pruned: {kind} "), PLAIN, &names.join(", "));
    }
    page.gap();
    page.line(Line::styled(
        BOLD,
        "Next, unless the chart names your image already, add image.repository to these values. Then:",
    ));
    match application {
        Some(application) => page.paragraph(
            "  ",
            PLAIN,
            &format!(
                "commit Windlass's chart, with these values, in place of the sources of the Application {}",
                application.metadata.name
            ),
        ),
        None => {
            page.line(format!("  helm upgrade --install windlass CHART --namespace {namespace} --values values.yaml --take-ownership --wait"));
            page.line(format!(
                "  kubectl --namespace {namespace} scale deployments,statefulsets --replicas 0 --selector '{}'",
                selector(staying)
            ));
        }
    }
    page
}

/// Selects Argo CD's workloads, but for those that go on running.
fn selector(staying: &BTreeSet<Component>) -> String {
    let names = [(Component::Dex, "argocd-dex-server"), (Component::Notifications, "argocd-notifications-controller")];
    let spared = names.iter().filter(|(component, _)| staying.contains(component));
    spared.fold("app.kubernetes.io/part-of=argocd".into(), |all, (_, name)| format!("{all},{NAME_LABEL}!={name}"))
}
