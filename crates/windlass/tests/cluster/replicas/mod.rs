//! Several controllers and servers at once.

mod beside_argo_cd;
mod controllers;
mod moves;
mod notifications;
mod servers;

use std::collections::BTreeMap;

use windlass_testbed::Windlass;

use crate::harness::remote::{cluster_secret, with_token};
use crate::harness::{Case, HOME, REMOTE, json, new_windlass, objects, text, wait};

/// A test's installation whose own Windlass has stopped, with the clusters `remote` and `again`, which is the home
/// cluster at its other address.
fn installation(name: &str) -> Case {
    let case = Case::with_own_windlass(name, &[], json!({}));
    case.windlass().terminate().unwrap();
    REMOTE.kube().create("", &objects::namespace(name));
    for (cluster, plane) in [("remote", &*REMOTE), ("again", &*HOME)] {
        let secret = cluster_secret(cluster, &plane.url(), &with_token(plane, plane.windlass_token()));
        case.kube.create(&case.control_namespace, &secret);
    }
    case
}

fn process(case: &Case, roles: &str, identity: &str) -> Windlass {
    let mut windlass = new_windlass(&HOME.windlass_kubeconfig(), &case.control_namespace);
    windlass.env("WINDLASS_ROLES", roles).env("WINDLASS_IDENTITY", identity).env("WINDLASS_PLAINTEXT", "true");
    windlass.start().unwrap_or_else(|error| panic!("{error}"));
    windlass
}

/// By identity.
struct Controllers(BTreeMap<String, Windlass>);

impl Controllers {
    fn start(case: &Case, identities: &[&str]) -> Self {
        Self(identities.iter().map(|name| (name.to_string(), process(case, "controller,repo", name))).collect())
    }

    fn get(&mut self, identity: &str) -> &mut Windlass {
        self.0.get_mut(identity).unwrap()
    }

    /// Waits until one of them, and only one, reports the Application.
    fn owner(&self, application: &str) -> String {
        wait::until_some(&format!("{application} to have one controller"), || {
            let owners: Vec<_> = self.0.iter().filter(|(_, windlass)| reconciles(windlass, application)).collect();
            (owners.len() == 1).then(|| owners[0].0.clone())
        })
    }

    /// Waits until each controller holds the Lease of one cluster.
    fn await_even(&self, case: &Case) {
        wait::until("each controller to hold one cluster", || {
            let leases = case.kube.list("Lease", &case.control_namespace);
            let clusters = leases.iter().filter(|lease| lease["metadata"]["labels"]["windlass.dev/lease"] == "cluster");
            let mut holders: Vec<_> = clusters.map(|lease| text(&lease["spec"]["holderIdentity"])).collect();
            holders.sort();
            holders.into_iter().eq(self.0.keys().map(String::as_str))
        });
    }
}

impl Drop for Controllers {
    fn drop(&mut self) {
        for (identity, windlass) in self.0.iter().filter(|_| std::thread::panicking()) {
            eprintln!("The log of {identity}:\n{}", windlass.log());
        }
    }
}

fn reconciles(windlass: &Windlass, application: &str) -> bool {
    let metrics = crate::harness::Metrics::parse(&windlass.get("/metrics").unwrap_or_default());
    metrics.sum("argocd_app_info", &[("name", application)]).is_some()
}
