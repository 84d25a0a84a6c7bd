//! The agent reaches one server, while the controller and another server are other processes.

use windlass_testbed::{Authority, Windlass};

use super::*;
use crate::clusters::proxies::Proxy;
use crate::harness::new_windlass;
use crate::harness::objects::note;

fn claims(case: &Case) -> Vec<String> {
    let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", case.control_namespace);
    let leases = case.kube.request("GET", &format!("{path}?labelSelector=windlass.dev/tunnels"), None).unwrap();
    items(&leases["items"]).iter().map(|lease| text(&lease["spec"]["holderIdentity"]).to_owned()).collect()
}

fn server(case: &Case, tls: &Scratch) -> (Windlass, String) {
    let (mut server, relay) = (
        new_windlass(&HOME.windlass_kubeconfig(), &case.control_namespace),
        format!("127.0.0.1:{}", free_port().unwrap()),
    );
    server.env("WINDLASS_ROLES", "server,repo").env("WINDLASS_INTERNAL_TLS_DIR", tls.path());
    server.env("WINDLASS_PEER_LISTEN", &relay).start().unwrap_or_else(|error| panic!("{error}"));
    (server, relay)
}

fn tls_dir() -> Scratch {
    let directory = Scratch::new("tls").unwrap();
    Authority::new().unwrap().write_tls_dir(directory.path(), &["windlass-internal"]).unwrap();
    directory
}

#[test]
fn any_process_reaches_the_agent_through_whichever_server_it_has_dialled() {
    let (tls, foreign) = (tls_dir(), tls_dir());
    let variables =
        [("WINDLASS_ROLES", "controller,repo"), ("WINDLASS_INTERNAL_TLS_DIR", foreign.path().to_str().unwrap())];
    let case = far_case("agent-relay", &variables);
    let ((mut first, first_relay), (second, second_relay)) = (server(&case, &tls), server(&case, &tls));
    let (balancer, admin) = (Proxy::start(first.api_address(), ""), Admin::of(&case, second.api_address()));
    let mut agent =
        admin.add_agent(&case, &format!("--only-namespaces {} --agent-server {}", case.name, balancer.address));
    // The first server made the certificate, and the second found it stored.
    agent.connect();
    wait::until("the first server's Lease", || claims(&case) == [first_relay.clone()]);
    wait::until("the second server to know", || admin.run("cluster list").contains("its agent is connected"));

    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_far());
    app.until("word of the relay", |app| app["status"]["conditions"].to_string().contains(&first_relay));
    assert_eq!(far_value(&case, "motto"), Value::Null);
    case.windlass().env("WINDLASS_INTERNAL_TLS_DIR", tls.path());
    case.start_windlass();
    app.await_deployed(&commit);
    assert!(admin.run(&format!("app tree {}", case.name)).contains("motto"));

    // The dead server's Lease stays for a while, and must mislead nobody.
    balancer.point_at(second.api_address());
    first.kill();
    FAR.kube().patch("ConfigMap", &case.name, "motto", &json!({"data": {"value": "by hand"}}));
    wait::until("the edit to be undone", || far_value(&case, "motto") == "one");
    assert!(claims(&case).contains(&second_relay));
    first.start().unwrap();
    wait::until("the restarted server to withdraw its claim", || claims(&case) == [second_relay.clone()]);

    app.await_deployed(&commit);
    Admin::of(&case, first.api_address()).run("cluster revoke far --yes");
    app.await_sync("Unknown");
    wait::until("the last Lease to go", || claims(&case).is_empty());
}
