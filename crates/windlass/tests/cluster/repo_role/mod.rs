//! The repo role in processes of its own.

mod traces;

use windlass_testbed::{Authority, Scratch, Windlass, free_port};

use crate::harness::objects::{automated, note};
use crate::harness::{Case, Metrics, json, new_windlass, text, wait};

/// Replicas of the repo role, and the certificates of their installation.
struct Repos {
    replicas: Vec<Windlass>,
    addresses: Vec<String>,
    tls: Scratch,
}

impl Repos {
    fn start(count: usize, variables: &[(&str, &str)]) -> Self {
        let (tls, authority) = (Scratch::new("tls").unwrap(), Authority::new().unwrap());
        authority.write_tls_dir(&tls.join("caller"), &["windlass-internal"]).unwrap();
        authority.write_tls_dir(&tls.join("repo"), &["windlass-internal", "windlass-repo"]).unwrap();
        let addresses: Vec<_> = (0..count).map(|_| format!("127.0.0.1:{}", free_port().unwrap())).collect();
        let start = |address| {
            let mut replica = new_windlass(&tls.join("no-kubeconfig"), "nowhere");
            replica.env("WINDLASS_ROLES", "repo").env("WINDLASS_REPO_LISTEN", address);
            replica.env("WINDLASS_INTERNAL_TLS_DIR", tls.join("repo"));
            for (name, value) in variables {
                replica.env(name, value);
            }
            replica.start().unwrap_or_else(|error| panic!("{error}"));
            replica
        };
        Self { replicas: addresses.iter().map(start).collect(), addresses, tls }
    }

    /// With the other roles in one process, which never polls.
    fn case(&self, name: &str, variables: &[(&str, &str)]) -> Case {
        let (addresses, tls) = (self.addresses.join(","), self.tls.join("caller"));
        let own = [
            ("WINDLASS_ROLES", "server,controller"),
            ("WINDLASS_REPO_SERVER", &addresses),
            ("WINDLASS_INTERNAL_TLS_DIR", tls.to_str().unwrap()),
        ];
        Case::with_own_windlass(name, &[&own, variables].concat(), json!({"timeout.reconciliation": "0s"}))
    }
}

fn renders(replica: &Windlass) -> f64 {
    Metrics::parse(&replica.get("/metrics").unwrap()).sum("windlass_render_total", &[]).unwrap_or_default()
}

#[test]
fn an_outage_prunes_nothing_and_ends_by_itself() {
    let mut repos = Repos::start(1, &[]);
    let case = repos.case("repo-outage", &[]);
    let program = "[{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'computed'}}]";
    case.repo.write("app/computed.jsonnet", program);
    let app = case.app(automated());
    let commit = case.commit(&[note("kept", "first"), note("dropped", "first")]);
    app.refresh();
    app.await_deployed(&commit);
    assert!(renders(&repos.replicas[0]) >= 1.0 && !case.windlass().data_dir().join("git").exists());

    assert!(repos.replicas[0].terminate().unwrap().success());
    let commit = case.commit(&[note("kept", "second")]);
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Unknown");
    assert!(app.await_condition("ComparisonError").contains("the repo role can't be reached"));
    // A process that starts in the outage has no earlier render to go by.
    case.start_windlass();
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Unknown");
    for name in ["kept", "dropped", "computed"] {
        case.live("ConfigMap", name);
    }

    repos.replicas[0].start().unwrap();
    app.await_deployed(&commit);
    assert_eq!(case.live("ConfigMap", "kept")["data"]["value"], "second");
    assert!(case.find("ConfigMap", "dropped").is_none());
}

#[test]
fn the_work_of_a_paused_replica_goes_to_another() {
    let repos = Repos::start(2, &[]);
    let case = repos.case("repo-paused", &[]);
    let commit = case.commit(&[note("motto", "first")]);
    let app = case.app(automated());
    app.await_deployed(&commit);

    let busy = repos.replicas.iter().find(|replica| renders(replica) > 0.0).unwrap();
    busy.process().unwrap().signal("STOP").unwrap();
    let commit = case.commit(&[note("motto", "second")]);
    assert_eq!(text(&app.refresh()["status"]["sync"]["revision"]), commit);
    app.await_deployed(&commit);
    let reachable = || case.metrics().sum("windlass_repo_replicas", &[]);
    assert_eq!(reachable(), Some(1.0));
    busy.process().unwrap().signal("CONT").unwrap();
    wait::until("the replica to be back", || reachable() == Some(2.0));
}

#[test]
fn a_role_that_lacks_something_says_what() {
    let nowhere = Scratch::new("empty").unwrap();
    for (variables, words) in [
        (&[][..], "the repo role needs mutual TLS; set WINDLASS_INTERNAL_TLS_DIR"),
        (&[("WINDLASS_REDIS_URL", "http://:hunter2@127.0.0.1")], "WINDLASS_REDIS_URL must be"),
        (&[("WINDLASS_OTLP_ADDRESS", "localhost")], "WINDLASS_OTLP_ADDRESS must be"),
        (&[("WINDLASS_ROLES", "controller")], "set WINDLASS_REPO_SERVER"),
        (&[("WINDLASS_ROLES", "server"), ("WINDLASS_REPO_SERVER", "localhost")], "must be HOST:PORT"),
    ] {
        let needs_cluster = variables.iter().any(|(name, _)| *name == "WINDLASS_ROLES");
        let kubeconfig = if needs_cluster { crate::harness::HOME.windlass_kubeconfig() } else { nowhere.join("none") };
        let mut windlass = new_windlass(&kubeconfig, "default");
        windlass.env("WINDLASS_ROLES", "repo").env("WINDLASS_REPO_LISTEN", "127.0.0.1:0");
        for (name, value) in variables {
            windlass.env(name, value);
        }
        assert!(!windlass.run_to_exit().unwrap().success());
        let log = windlass.log();
        assert!(log.contains(words) && !log.contains("hunter2"), "{log}");
    }
}
