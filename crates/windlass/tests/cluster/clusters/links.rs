//! A cluster behind a slow link, and behind a load balancer that forgets its connections.
//! <https://docs.aws.amazon.com/elasticloadbalancing/latest/network/network-load-balancers.html#connection-idle-timeout>

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use windlass_testbed::ControlPlane;

use super::*;
use crate::harness::{HOME, new_windlass};

#[derive(Default)]
struct Link {
    opened: AtomicUsize,
    /// Connections with a lower number pass nothing on, and are never closed.
    forgotten_below: AtomicUsize,
    one_way_milliseconds: AtomicU64,
}

/// The link, and the address at its near end.
fn link_to(plane: &ControlPlane) -> (Arc<Link>, String) {
    let (listener, link) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Link::default()));
    let (url, target, shared) =
        (format!("https://{}", listener.local_addr().unwrap()), plane.url().replace("https://", ""), link.clone());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (number, server) = (shared.opened.fetch_add(1, Relaxed), TcpStream::connect(&target).unwrap());
            carry(&shared, number, client.try_clone().unwrap(), server.try_clone().unwrap());
            carry(&shared, number, server, client);
        }
    });
    (link, url)
}

fn carry(link: &Arc<Link>, number: usize, mut from: TcpStream, mut to: TcpStream) {
    let ((sender, under_way), near, far) = (mpsc::channel(), link.clone(), link.clone());
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((
                Instant::now() + Duration::from_millis(near.one_way_milliseconds.load(Relaxed)),
                buffer[..size].to_vec(),
            ));
        }
    });
    std::thread::spawn(move || {
        let (_, is_remembered) = (to.set_nodelay(true), || number >= far.forgotten_below.load(Relaxed));
        for (due, bytes) in under_way.iter().filter(|_| is_remembered()) {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        let _ = is_remembered().then(|| to.shutdown(Shutdown::Both));
    });
}

/// An API server allows 100 streams on a connection: <https://kubernetes.io/docs/reference/command-line-tools-reference/kube-apiserver/>
#[test]
fn hundreds_of_watches_share_a_few_connections_and_a_busy_object_is_synced_over_a_slow_link() {
    let (case, (link, url)) = (case_with_remote("slow-link", &[]), link_to(&REMOTE));
    let namespaces: Vec<_> = (0..9).map(|number| format!("slow-link-{number}")).chain([case.name.clone()]).collect();
    case.register(&REMOTE, &admin_access(), json!({"server": url, "namespaces": namespaces.join(",")}));
    let first = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    app.await_deployed(&first);
    assert!((2..=8).contains(&link.opened.load(Relaxed)), "{} connections", link.opened.load(Relaxed));

    link.one_way_milliseconds.store(100, Relaxed);
    let (name, is_done) = (case.name.clone(), Arc::new(AtomicBool::new(false)));
    let told = is_done.clone();
    let touching = std::thread::spawn(move || {
        for beat in (0..).take_while(|_| !told.load(Relaxed)) {
            REMOTE.kube().patch(
                "ConfigMap",
                &name,
                "motto",
                &json!({"metadata": {"annotations": {"beat": beat.to_string()}}}),
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    let second = case.commit(&[note("motto", "two")]);
    app.refresh();
    let deployed = app.await_deployed(&second);
    is_done.store(true, Relaxed);
    touching.join().unwrap();
    assert!(deployed["status"]["operationState"]["retryCount"].is_null());
    assert!(remote_note(&case).unwrap()["metadata"]["annotations"]["beat"].is_string());
}

#[test]
fn a_silent_network_makes_windlass_unready_and_what_it_hid_is_healed_afterwards() {
    let (case, (link, url)) = (Case::with_own_windlass("silent-link", &[], json!({})), link_to(&HOME));
    let (directory, direct) =
        (Scratch::new("link").unwrap(), std::fs::read_to_string(HOME.windlass_kubeconfig()).unwrap());
    let kubeconfig = directory.write("kubeconfig", direct.replace(&HOME.url(), &url)).unwrap();
    case.windlass().terminate().unwrap();
    *case.windlass() = new_windlass(&kubeconfig, &case.control_namespace);
    case.start_windlass();
    let commit = case.commit(&[note("motto", "one")]);
    case.app(automated()).await_deployed(&commit);

    link.forgotten_below.store(usize::MAX, Relaxed);
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::until("Windlass to be unready", || case.windlass().get("/readyz").is_err());
    link.forgotten_below.store(link.opened.load(Relaxed), Relaxed);
    wait::until("the edit to be undone", || case.live("ConfigMap", "motto")["data"]["value"] == "one");
    wait::until("Windlass to be ready", || case.windlass().get("/readyz").is_ok());
}

#[cfg(target_os = "linux")]
#[test]
fn a_low_soft_limit_of_open_files_is_raised() {
    let (case, directory) = (Case::with_own_windlass("few-files", &[], json!({})), Scratch::new("limit").unwrap());
    let script = format!("#!/bin/sh\nulimit -Sn 200\nexec '{}' \"$@\"\n", crate::harness::binary().display());
    let script = directory.write("windlass", script).unwrap();
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let (programs, kubeconfig) = (windlass_testbed::Programs::on_path(), HOME.windlass_kubeconfig());
    *case.windlass() =
        windlass_testbed::Windlass::new(&programs, &script, &kubeconfig, &case.control_namespace).unwrap();
    case.start_windlass();
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", case.windlass().process().unwrap().id())).unwrap();
    let soft = limits.lines().find_map(|line| line.strip_prefix("Max open files")?.split_whitespace().next());
    assert!(soft.unwrap().parse::<u64>().unwrap() >= 1024, "{limits}");
}
