//! A cluster that fails, in whole or in part, affects only the Applications that need the failing part.

use std::net::TcpListener;

use windlass_testbed::{AuditLog, ClosedPort, ControlPlane};

use crate::harness::objects::{automated, crd, custom, namespace, note};
use crate::harness::remote::{cluster_secret, with_token};
use crate::harness::{App, Case, HOME, Value, With, items, json, start_control_plane, wait};

/// A control plane to break, with a healthy Application that keeps a ConfigMap there.
struct Outage {
    case: Case,
    plane: ControlPlane,
    audit: AuditLog,
    plain: App,
}

impl Outage {
    fn prepare(name: &str) -> Self {
        let plane = start_control_plane();
        plane.kube().create("", &namespace(name));
        let case = Case::with_own_windlass(name, &[], json!({}));
        case.register(&plane, &with_token(&plane, plane.windlass_token()), json!({}));
        let commit = case.commit(&[note("motto", "first")]);
        let plain = case.app(automated().with(json!({"destination": {"server": plane.url()}})));
        plain.await_deployed(&commit);
        Self { audit: plane.audit(), case, plane, plain }
    }

    /// Deploys an object of a custom kind with an Application of its own.
    fn deploy_custom(&self, crd: &Value, object: Value) -> App {
        self.plane.kube().create("", crd);
        self.plane.kube().list(object["kind"].as_str().unwrap(), "");
        let commit = self.case.repo.write_objects("custom/objects.yaml", &[object]).commit();
        let app = self.case.other_app("custom", automated().with(json!({"destination": {"server": self.plane.url()}})));
        app.await_deployed(&commit);
        app
    }

    /// Shows that the plain Application still follows Git, and returns the commit.
    #[track_caller]
    fn assert_plain_works(&self, value: &str) -> String {
        let commit = self.case.commit(&[note("motto", value)]);
        self.plain.refresh();
        self.plain.await_deployed(&commit);
        commit
    }

    #[track_caller]
    fn assert_recovers(&self, app: &App) {
        app.await_sync("Synced");
        app.until("the error to go", |app| items(&app["status"]["conditions"]).is_empty());
        let writes = self.audit.writes_in(&self.case.name);
        assert!(writes.iter().all(|write| write.verb != "delete"), "{writes:?}");
    }
}

#[test]
fn a_cluster_that_goes_down_is_unknown_and_recovers_by_itself() {
    let outage = Outage::prepare("outage");
    let Outage { case, plane, plain, .. } = &outage;
    let await_connection = |status: f64| {
        let connection = || case.metrics().sum("argocd_cluster_connection_status", &[("server", &plane.url())]);
        wait::until(&format!("the connection status {status}"), || connection() == Some(status));
    };
    await_connection(1.0);

    plane.stop_api_server();
    plain.await_sync("Unknown");
    assert!(plain.await_condition("ComparisonError").contains(&plane.url()));
    await_connection(0.0);

    case.repo.write_objects("local/note.yaml", &[note("local", "one")]);
    let commit = case.commit(&[note("motto", "meanwhile")]);
    plain.refresh();
    case.other_app("local", automated()).await_deployed(&commit);

    plane.start_api_server().unwrap();
    plain.await_deployed(&commit);
    outage.assert_recovers(plain);
    await_connection(1.0);
    plane.kube().delete("ConfigMap", &case.name, "motto");
    wait::until("drift to be healed again", || plane.kube().get("ConfigMap", &case.name, "motto").is_some());
}

#[test]
fn a_cluster_that_never_answers_holds_up_no_other() {
    let case = Case::with_own_windlass("silent", &[], json!({}));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("https://{}", silent.local_addr().unwrap());
    case.kube.create(&case.control_namespace, &cluster_secret("silent", &server, &with_token(&HOME, "unused")));
    let commit = case.commit(&[note("motto", "one")]);
    let spec = automated().with(json!({"source": {"path": "app"}, "destination": {"server": server}}));
    let stranded: Vec<_> = (0..30).map(|n| case.other_app(&n.to_string(), spec.clone())).collect();

    case.app(automated()).await_deployed(&commit);
    for app in stranded {
        assert!(app.await_condition("ComparisonError").contains(&server));
    }
}

#[test]
fn a_broken_conversion_webhook_affects_only_the_applications_with_that_kind() {
    let outage = Outage::prepare("conversion");
    // Stored as v1beta1 and declared as v1, so that every read needs a conversion.
    let mut crd = crd("Anchor");
    let v1 = crd["spec"]["versions"][0].clone();
    let versions = [v1.clone().with(json!({"storage": false})), v1.with(json!({"name": "v1beta1"}))];
    crd["spec"]["versions"] = json!(versions);
    let app = outage.deploy_custom(&crd, custom("Anchor", "port", json!({"weight": 1})));
    let convert = |conversion: Value| {
        let patch = json!({"spec": {"conversion": conversion}});
        outage.plane.kube().patch("CustomResourceDefinition", "", "anchors.testbed.example", &patch);
    };

    let closed = ClosedPort::reserve().unwrap();
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": closed.https_url()}});
    convert(json!({"strategy": "Webhook", "webhook": webhook}));
    let list = || outage.plane.kube().request("GET", "/apis/testbed.example/v1/anchors", None);
    wait::until("the kind to fail", || list().is_err());
    app.await_sync("Unknown");
    assert!(app.await_condition("ComparisonError").to_lowercase().contains("anchor"));
    outage.assert_plain_works("while broken");

    outage.case.start_windlass();
    outage.assert_plain_works("after a restart");
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Unknown");

    convert(json!({"strategy": "None", "webhook": null}));
    outage.assert_recovers(&app);
}

#[test]
fn a_broken_aggregated_api_affects_only_the_applications_with_its_kinds() {
    let outage = Outage::prepare("aggregated");
    let app = outage.deploy_custom(&crd("Buoy"), custom("Buoy", "north", json!({"lit": true})));
    let kube = outage.plane.kube();

    // Hands the group to an extension server whose Service does not exist.
    outage.case.windlass().kill();
    let service = json!({"namespace": outage.case.name, "name": "absent"});
    let handover = json!({
        "metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": null}},
        "spec": {"service": service, "insecureSkipTLSVerify": true},
    });
    kube.patch("APIService", "", "v1.testbed.example", &handover);
    wait::until("the API to fail", || kube.request("GET", "/apis/testbed.example/v1/buoys", None).is_err());
    outage.case.start_windlass();

    outage.assert_plain_works("while broken");
    app.await_sync("Unknown");
    assert!(app.await_condition("ComparisonError").contains("testbed.example"));

    // The API server registers the CRD's group again.
    kube.delete("APIService", "", "v1.testbed.example");
    outage.assert_recovers(&app);
}
