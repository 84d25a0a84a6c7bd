//! The test bed's own promises.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use windlass_testbed::{
    ClosedPort, ControlPlane, Error, GitServer, Kube, Process, Programs, Repo, Scratch, WINDLASS_USER, kubelet, wait,
};

fn pod(name: &str, tag: &str, restart_policy: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"restartPolicy": restart_policy, "containers": [{"name": "main", "image": format!("app:{tag}")}]},
    })
}

#[test]
fn a_control_plane_runs_pods_records_writes_and_survives_a_restart() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let plane = ControlPlane::start(&Programs::on_path()).unwrap();
    let (kube, audit) = (plane.kube(), plane.audit());
    let reaches = |name: &str, field: &str, wanted: &str| {
        let has_it = |pod: Value| pod["status"].pointer(field).is_some_and(|value| value == wanted);
        wait::until(&format!("{name} to have {field} {wanted}"), || {
            kube.get("Pod", "default", name).is_some_and(has_it)
        });
    };
    for (name, tag, restart_policy, field, wanted) in [
        ("server", "1", "Always", "/conditions/0/status", "True"),
        ("task", "1", "Never", "/phase", "Succeeded"),
        ("failed", "crashing", "Never", "/phase", "Failed"),
        ("looping", "crashing", "Always", "/containerStatuses/0/state/waiting/reason", "CrashLoopBackOff"),
        ("absent", "unpullable", "Always", "/containerStatuses/0/state/waiting/reason", "ImagePullBackOff"),
        ("slow", "held", "Never", "/phase", "Running"),
    ] {
        kube.create("default", &pod(name, tag, restart_policy));
        reaches(name, field, wanted);
    }

    let ca = String::from_utf8(BASE64_STANDARD.decode(plane.ca_data()).unwrap()).unwrap();
    Kube::new(&plane.url(), &ca, plane.windlass_token()).unwrap().delete("Pod", "default", "server");
    let writes = wait::until_some("the audit log", || Some(audit.writes_in("default")).filter(|all| !all.is_empty()));
    let writes: Vec<_> = writes.iter().map(|write| (&*write.user, &*write.verb, &*write.name)).collect();
    assert_eq!(writes, [(WINDLASS_USER, "delete", "server")]);

    plane.stop_api_server();
    assert!(kube.request("GET", "/version", None).is_err());
    plane.start_api_server().unwrap();
    kubelet::release(kube, "default", "slow");
    reaches("slow", "/phase", "Succeeded");
}

#[test]
fn a_repository_is_fetched_over_http_unless_it_is_unavailable() {
    let server = GitServer::start().unwrap();
    let repo = server.repo("shop").unwrap();
    let commit = repo.write("deep/file.txt", "text").commit();
    let directory = Scratch::new("test").unwrap();
    let clone = Repo::init(&directory, "clone").unwrap();

    clone.git(&["fetch", repo.url(), "main"]).unwrap();
    assert_eq!(clone.git(&["rev-parse", "FETCH_HEAD"]).unwrap(), commit);
    assert_eq!(server.contacts(&repo), 1);
    let missing = clone.git(&["fetch", &format!("{}-other", repo.url())]).unwrap_err();
    assert!(missing.to_string().contains("not found"), "{missing}");

    server.set_available(&repo, false);
    assert!(clone.git(&["fetch", repo.url()]).unwrap_err().to_string().contains("503"));
}

#[test]
fn a_missing_program_is_named() {
    let started = Process::spawn(&mut Command::new("no-such-program"), &Scratch::new("test").unwrap());
    assert!(matches!(started, Err(Error::MissingProgram { program }) if program == "no-such-program"));
}

#[test]
fn a_closed_port_refuses_connections() {
    let port = ClosedPort::reserve().unwrap();
    let refusal = std::net::TcpStream::connect(port.https_url().trim_start_matches("https://")).unwrap_err();
    assert_eq!(refusal.kind(), std::io::ErrorKind::ConnectionRefused);
}

/// Runs itself again as the parent that gets killed.
#[test]
fn nothing_outlives_a_killed_parent() {
    const AS_PARENT: &str = "TESTBED_TEST_AS_PARENT";
    if std::env::var_os(AS_PARENT).is_some() {
        let directory = Scratch::new("orphan").unwrap();
        let script = "sleep 600 & echo $$ $!; wait";
        let (mut child, output) = Process::spawn_piped(Command::new("sh").args(["-c", script]), &directory).unwrap();
        let ids = BufReader::new(output).lines().next().unwrap().unwrap();
        println!("\nstarted {ids} {}", directory.path().display());
        child.await_exit().unwrap();
        return;
    }

    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "nothing_outlives_a_killed_parent", "--nocapture"]).env(AS_PARENT, "1");
    let (parent, output) =
        Process::spawn_piped(command.env_remove("TESTBED_KEEP"), &Scratch::new("test").unwrap()).unwrap();
    let report = BufReader::new(output).lines().map(Result::unwrap).find(|line| line.starts_with("started ")).unwrap();
    let [_, child, grandchild, directory] = report.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{report}") };
    // A process that nobody has waited for is still listed, in the state Z.
    let runs = |id: &str| {
        let status = std::fs::read_to_string(format!("/proc/{id}/status"));
        status.is_ok_and(|status| !status.contains("State:\tZ"))
    };
    assert!(runs(child) && runs(grandchild) && Path::new(directory).exists());

    drop(parent);
    wait::until("the processes and the directory to go", || {
        !runs(child) && !runs(grandchild) && !Path::new(directory).exists()
    });
}
