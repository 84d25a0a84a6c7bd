//! A small shop whose Applications are in different states, each reached as it would be in earnest.

use std::time::Duration;

use serde_json::{Value, json};
use windlass_testbed::{GitServer, Kube, Repo, wait};

use super::NAMESPACE;
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(300);

/// The name of each Application, and what there is to see.
pub const STATES: [(&str, &str); 8] = [
    ("storefront", "Synced and Healthy, with a hook and a history"),
    ("search", "OutOfSync: someone scaled it by hand"),
    ("billing", "Degraded: its Pods crash"),
    ("recommendations", "Progressing: its image cannot be pulled"),
    ("reports", "Missing: it was never synced"),
    ("orders", "awaits approval: a commit would delete a volume"),
    ("cart-staging", "Synced and Healthy; a bad release is rolled back"),
    ("cart-production", "Synced and Healthy; it follows cart-staging after a soak"),
];

/// Returns their repository.
pub fn add(kube: &Kube, git: &GitServer) -> Result<Repo> {
    let repo = git.repo("shop")?;
    kube.create(NAMESPACE, &policy());
    repo.write_objects("storefront/objects.yaml", &storefront("1.8.0"));
    repo.write_objects("search/objects.yaml", &service("search", "2.3.1", 2));
    let mut billing = service("billing", "crashing", 2);
    billing[0]["spec"]["progressDeadlineSeconds"] = 5.into();
    repo.write_objects("billing/objects.yaml", &billing);
    repo.write_objects("recommendations/objects.yaml", &service("recommendations", "unpullable", 1));
    repo.write_objects("reports/objects.yaml", &service("reports", "0.4.0", 1));
    repo.write_objects("orders/objects.yaml", &service("orders", "5.1.0", 2));
    repo.write_objects("orders/archive.yaml", &[volume("orders-archive")]);
    for stage in ["cart-staging", "cart-production"] {
        repo.write_objects(&format!("{stage}/objects.yaml"), &service("cart", "3.0.0", 2));
    }
    commit(&repo, "Add the shop's services")?;
    for (name, _) in STATES {
        kube.create(NAMESPACE, &application(name, &repo));
    }
    let has_deployed = |times: usize| move |status: &Value| status["history"][times - 1].is_object();
    for name in ["storefront", "search", "orders"] {
        await_status(kube, name, has_deployed(1))?;
    }

    // Any new commit would undo the edit below.
    kube.patch("Application", NAMESPACE, "search", &json!({"spec": {"syncPolicy": {"automated": null}}}));
    repo.write_objects("storefront/objects.yaml", &storefront("1.9.0"));
    commit(&repo, "Release storefront 1.9.0")?;
    repo.write_objects("orders/objects.yaml", &service("orders", "5.2.0", 2)).remove("orders/archive.yaml");
    commit(&repo, "Tidy up orders")?;
    for name in ["storefront", "orders"] {
        let refresh = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}});
        kube.patch("Application", NAMESPACE, name, &refresh);
    }
    kube.patch_as("kubectl-edit", "Deployment", "search", "search", &json!({"spec": {"replicas": 4}}));
    await_status(kube, "storefront", has_deployed(2))?;
    await_status(kube, "search", |status| status["sync"]["status"] == "OutOfSync")?;
    await_status(kube, "billing", |status| status["health"]["status"] == "Degraded")?;
    await_status(kube, "orders", |status| status["conditions"][0]["type"] == "ApprovalPendingWarning")?;
    await_status(kube, "cart-production", has_deployed(1))?;
    Ok(repo)
}

fn commit(repo: &Repo, message: &str) -> Result<()> {
    repo.git(&["add", "--all"])?;
    repo.git(&["commit", "--message", message])?;
    Ok(())
}

fn await_status(kube: &Kube, name: &'static str, is_reached: impl Fn(&Value) -> bool) -> Result<()> {
    let reached = || kube.get("Application", NAMESPACE, name).filter(|found| is_reached(&found["status"]));
    wait::poll(PATIENCE, reached).map(drop).ok_or(Error::NeverShown(name))
}

fn policy() -> Value {
    let rule = json!({
        "name": "data-loss",
        "stage": "Change",
        "when": "verb in ['delete', 'replace'] && oldObject.kind == 'PersistentVolumeClaim'",
        "action": "Confirm",
        "message": "this deletes stored data",
    });
    let metadata = json!({"name": "keep-data"});
    json!({"apiVersion": "windlass.dev/v1alpha1", "kind": "ChangePolicy", "metadata": metadata, "spec": {"rules": [rule]}})
}

fn application(name: &str, repo: &Repo) -> Value {
    let mut policy = json!({"syncOptions": ["CreateNamespace=true"]});
    if name != "reports" {
        policy["automated"] = json!({"prune": true, "selfHeal": true});
    }
    let annotations = match name {
        "cart-staging" => json!({"windlass.dev/auto-rollback": "15s"}),
        "cart-production" => json!({"windlass.dev/depends-on": "cart-staging", "windlass.dev/soak": "20s"}),
        _ => json!({}),
    };
    let finalizers = ["resources-finalizer.argocd.argoproj.io"];
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "labels": {"team": "shop"}, "annotations": annotations, "finalizers": finalizers},
        "spec": {
            "project": "default",
            "source": {"repoURL": repo.url(), "targetRevision": "main", "path": name},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
            "syncPolicy": policy,
            "info": [{"name": "Runbook", "value": format!("https://wiki.example.com/runbooks/{name}")}],
        },
    })
}

fn pod(name: &str, tag: &str) -> Value {
    let container = json!({"name": name, "image": format!("registry.example.com/shop/{name}:{tag}")});
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}})
}

/// A Deployment and its Service.
fn service(name: &str, tag: &str, replicas: u32) -> Vec<Value> {
    let (metadata, labels) = (json!({"name": name}), json!({"app": name}));
    let deployment = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": pod(name, tag)});
    let service = json!({"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]});
    vec![
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment}),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": service}),
    ]
}

fn storefront(version: &str) -> Vec<Value> {
    let mut template = pod("migrate", version);
    template["spec"]["restartPolicy"] = "Never".into();
    let hook = json!({"name": "migrate", "annotations": {"argocd.argoproj.io/hook": "PreSync"}});
    let early = json!({"name": "storefront", "annotations": {"argocd.argoproj.io/sync-wave": "-1"}});
    let mut objects = service("storefront", version, 3);
    objects.extend([
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": hook, "spec": {"template": template}}),
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": early, "data": {"release": version}}),
    ]);
    objects
}

fn volume(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "50Gi"}}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
}
