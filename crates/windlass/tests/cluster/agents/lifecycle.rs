//! One Windlass and one agent: from `cluster add` to `cluster rm`.

use windlass_testbed::{Authority, ClosedPort};

use super::*;
use crate::clusters::proxies::Proxy;
use crate::harness::objects::{account, containers, crd, custom, hook, job, note, secret};

fn setting(name: &str) -> (Case, Admin) {
    let case = far_case(name, &[]);
    let admin = Admin::of(&case, case.windlass().api_address());
    (case, admin)
}

#[test]
fn a_cluster_of_unknown_address_is_deployed_to_and_nothing_is_pruned_while_its_agent_is_away() {
    let ((case, admin), _node) = (setting("agent-deploy"), FAR.start_node("agent-deploy").unwrap());
    let mut agent = admin.add_agent(&case, "--label tier=prod");
    assert!(admin.run("cluster list").contains("its agent is not connected"));
    let log = json!({"metadata": {"annotations": {windlass_testbed::node::LOG: "hello from afar\n"}}});
    let pod = object("v1", "Pod", "web").with(log).with(json!({"spec": {"containers": containers("1")}}));
    let kept = [pod, secret("login", json!({"password": "hush"})), note("motto", "one")];
    let commit = case.commit(&[&kept[..], &[note("old", "one")]].concat());
    let (app, audit) = (case.app(on_far()), FAR.audit());
    assert!(app.await_condition("ComparisonError").contains("its agent is not connected"));

    agent.connect();
    app.await_deployed(&commit);
    let account = format!("system:serviceaccount:{}:windlass-agent", agent.namespace);
    assert_eq!(wait::until_some("a write", || audit.writes_in(&case.name).pop()).user, account);
    wait::until("the Pod's log", || admin.run(&format!("app logs {}", case.name)).contains("hello from afar"));
    FAR.kube().patch("ConfigMap", &case.name, "motto", &json!({"data": {"value": "by hand"}}));
    wait::until("the edit to be undone", || far_value(&case, "motto") == "one");
    assert_eq!(case.metrics().sum("windlass_agent_tunnels", &[("server", "agent://far")]), Some(1.0));
    assert!(agent.metric("windlass_agent_requests_total", &[("access", "write"), ("outcome", "passed")]) >= 5.0);

    agent.process = None;
    app.await_sync("Unknown");
    let commit = case.commit(&kept);
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Unknown");
    assert_eq!(far_value(&case, "old"), "one");
    agent.connect();
    app.await_deployed(&commit);
    assert_eq!(far_value(&case, "old"), Value::Null);

    case.start_windlass();
    FAR.kube().patch("ConfigMap", &case.name, "motto", &json!({"data": {"value": "by hand"}}));
    wait::until("the agent to come back by itself", || far_value(&case, "motto") == "one");

    let stored = case.kube.list("Secret", &case.control_namespace);
    let stored = stored.iter().flat_map(|secret| windlass_core::secret::SettingsSecret::from_object(secret).data);
    let stored: String = stored.map(|(_, value)| secrecy::ExposeSecret::expose_secret(&value).to_owned()).collect();
    let known = [stored, case.log(), admin.run("cluster list -o json")].concat();
    assert!(!known.contains(&agent.token()) && !known.contains(&FAR.url()) && !agent.log().contains(&agent.token()));
    assert!(agent.process.take().unwrap().terminate().unwrap().success());
}

#[test]
fn a_token_is_good_for_one_cluster_until_it_is_revoked_replaced_or_removed() {
    let (case, admin) = setting("agent-token");
    let only_here = format!("--only-namespaces {}", case.name);
    let mut agent = admin.add_agent(&case, &only_here);
    agent.connect();
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_far());
    app.await_deployed(&commit);

    admin.run("cluster add other --agent");
    let other = case.other_app("other", to_cluster("other").with(json!({"source": {"path": "app"}})));
    assert!(other.await_condition("ComparisonError").contains("its agent is not connected"));
    let as_user = admin.command("cluster list").env("WINDLASS_TOKEN", agent.token()).output().unwrap();
    assert!(!as_user.status.success());
    assert!(admin.fail("cluster add far --agent").contains("--upsert"));
    assert!(admin.fail("cluster add Far/Away --agent").contains("lower-case"));
    assert!(admin.fail("cluster revoke in-cluster --yes").contains("has no agent"));

    admin.run("cluster revoke far --yes");
    assert!(app.await_condition("ComparisonError").contains("agent"));
    agent.await_log("does not know the token");
    assert!(admin.run("cluster list").contains("revoked"));

    // The running agent takes up its new token, here as an editor on Windows would save it.
    let renewed = admin.add_agent(&case, &format!("{only_here} --upsert --yes"));
    std::fs::write(agent.file("token"), format!("\u{feff}{}\r\n", renewed.token())).unwrap();
    agent.await_ready(true);
    app.await_deployed(&commit);

    admin.run("cluster rm far --yes");
    agent.await_ready(false);
    assert_eq!(far_value(&case, "motto"), "one");
}

#[test]
fn the_agent_goes_through_a_proxy_and_only_to_a_server_that_it_trusts() {
    let (case, admin) = setting("agent-trust");
    let (proxy, closed) = (Proxy::start(case.windlass().api_address(), "ann:p@ss"), ClosedPort::reserve().unwrap());
    // Only the proxy makes anything of this address, and the server's certificate does not name it.
    let mut agent = admin.add_agent(&case, &format!("--agent-server {}", closed.https_url().replace(".1:", ".2:")));
    agent.command.env("HTTPS_PROXY", format!("http://ann:p%40ss@{}", proxy.address)).env("NO_PROXY", "127.0.0.1");
    let pinned = std::fs::read(agent.file("server.crt")).unwrap();
    std::fs::write(agent.file("server.crt"), Authority::new().unwrap().certificate()).unwrap();
    agent.start();
    agent.await_log("WINDLASS_AGENT_PINNED_FILE");
    assert!(!case.log().contains("an agent has connected"));

    std::fs::write(agent.file("server.crt"), pinned).unwrap();
    agent.await_ready(true);
    assert!(admin.run("cluster list").contains("its agent is connected"));
    assert!(admin.fail("cluster add plain --agent --agent-server http://127.0.0.1:1").contains("https"));
    assert!(!agent.log().contains("p%40ss"));

    // A certificate from an authority counts only for its own names.
    let authority = Authority::new().unwrap();
    let issued = authority.server().unwrap();
    let tls = secret("argocd-server-tls", json!({"tls.crt": issued.certificate, "tls.key": issued.key}));
    case.kube.create(&case.control_namespace, &tls);
    agent.command.env_remove("WINDLASS_AGENT_PINNED_FILE");
    agent.command.env("WINDLASS_AGENT_CA_FILE", agent.directory.write("ca.crt", authority.certificate()).unwrap());
    agent.start();
    agent.await_log("not valid for name");
    agent.command.env("WINDLASS_AGENT_SERVER", case.windlass().api_address());
    agent.connect();
}

#[test]
fn a_sync_meets_the_policies_of_the_agents_cluster() {
    let (case, admin) = setting("agent-sync");
    let mut agent = admin.add_agent(&case, &format!("--only-namespaces {} --label tier=prod", case.name));
    let rules = [
        ("Deny", "verb != 'delete' && object.?data.value.orValue('') == 'bad' && cluster.labels.tier == 'prod'"),
        ("Confirm", "verb == 'delete'"),
        ("Warn", "verb == 'create'"),
    ];
    FAR.kube().create(&agent.namespace, &policy("local", &rules));
    agent.connect();
    let status = || FAR.kube().get("ChangePolicy", &agent.namespace, "local").unwrap()["status"].take();
    wait::until("the policy's status", || status()["conditions"][0]["status"] == "True");

    case.commit(&[note("motto", "one"), note("old", "one")]);
    let app = case.app(to_cluster("far"));
    app.await_sync("OutOfSync");
    assert!(app.sync(json!({})).to_string().contains("the agent's policy local, rule rule-2"));
    case.commit(&[note("motto", "bad"), note("old", "one")]);
    assert!(app.failing_sync(json!({})).contains("agent refuses: policy local, rule rule-0"));
    assert_eq!(far_value(&case, "motto"), "one");

    case.commit(&[note("motto", "one")]);
    let held = app.failing_sync(json!({"prune": true}));
    assert_eq!(far_value(&case, "old"), "one");
    let events =
        json!(FAR.kube().request("GET", &format!("/api/v1/namespaces/{}/events", agent.namespace), None).unwrap());
    let approval = held.split('`').nth(1).unwrap();
    assert!(events.to_string().contains(approval), "{events}");
    let kubectl = Kubectl::new(&Programs::on_path(), &FAR.admin_kubeconfig()).unwrap();
    kubectl.run(&approval.split(' ').skip(1).collect::<Vec<_>>(), "").unwrap();
    app.sync(json!({"prune": true}));
    assert_eq!(far_value(&case, "old"), Value::Null);
    assert!(agent.metric("windlass_policy_verdicts_total", &[("policy", "local"), ("action", "Deny")]) >= 1.0);
}

#[test]
fn every_kind_of_sync_passes_the_gate() {
    let (case, admin) = setting("agent-kinds");
    let mut agent = admin.add_agent(&case, "");
    FAR.kube()
        .create(&agent.namespace, &policy("local", &[("Deny", "object != null && object.metadata.name == 'bad'")]));
    agent.connect();
    let service = object("v1", "Service", "web").with(json!({"spec": {"ports": [{"port": 80}]}}));
    let objects = |version: &str| {
        [
            hook("PreSync", "migrate", version).annotated("hook-delete-policy", "HookSucceeded"),
            crd("Faraway"),
            custom("Faraway", "one", json!({"version": version})),
            service.clone(),
            note("applied", version).annotated("sync-options", "ServerSideApply=true"),
            note("replaced", version).annotated("sync-options", "Replace=true"),
            job("immutable", version).annotated("sync-options", "Force=true"),
        ]
    };
    case.commit(&objects("1"));
    let finalizer = json!({"finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    let app = case.create_app(json!({"metadata": finalizer, "spec": to_cluster("far")}));
    for version in ["1", "2"] {
        let commit = case.commit(&objects(version));
        app.sync(json!({}));
        app.await_deployed(&commit);
        assert_eq!([far_value(&case, "applied"), far_value(&case, "replaced")], [version; 2]);
        wait::until("the hook to go", || FAR.kube().get("Job", &case.name, "migrate").is_none());
    }
    app.delete();
    app.until("the deletion", Value::is_null);
    assert!(FAR.kube().list("Service", &case.name).is_empty());
    assert!(!agent.log().contains("refused"));
}

#[test]
fn a_projects_service_account_is_impersonated_through_the_agent() {
    let name = "agent-account";
    FAR.kube().create("", &namespace(name));
    let case = Case::with_own_windlass(name, &[], json!({"application.sync.impersonation.enabled": "true"}));
    let admin = Admin::of(&case, case.windlass().api_address());
    let mut agent = admin.add_agent(&case, &format!("--only-namespaces {name}"));
    agent.connect();
    account("deployer", &["configmaps"]).iter().for_each(|object| drop(FAR.kube().create(name, object)));
    let accounts = json!([{"server": "agent://far", "namespace": name, "defaultServiceAccount": "deployer"}]);
    case.create_project(json!({"destinationServiceAccounts": accounts}));
    case.commit(&[note("motto", "one"), secret("login", json!({}))]);
    let failure = case.app(to_cluster("far").with(json!({"project": name}))).failing_sync(json!({}));
    assert!(failure.contains("agent-account:deployer") && failure.contains("secrets"), "{failure}");
}
