//! The chart with no cluster.

use std::fs;
use std::process::Command;

use windlass_testbed::Scratch;

use super::release::{chart, helm, outcome};
use crate::harness::{Value, binary, items, json, text};

fn template(settings: &str) -> Result<String, String> {
    let directory = Scratch::new("helm").unwrap();
    let options = ["--kube-version=1.34.0", "--set=crds.install=false", "--set", settings];
    outcome(helm(&directory).args(["template", "windlass"]).arg(chart()).args(options))
}

#[test]
fn the_charts_copies_equal_their_sources() {
    let read = |path: &str| fs::read_to_string(chart().join(path)).unwrap();
    let crds = outcome(Command::new(binary()).arg("crds")).unwrap();
    assert!(read("files/crds.yaml") == crds, "run: cargo run --package windlass -- crds > chart/files/crds.yaml");
    assert_eq!(read("files/recommended.yaml"), read("../examples/policies/recommended.yaml"));
    let about = windlass_core::yaml::parse(&read("Chart.yaml")).unwrap();
    assert!(about["version"] == env!("CARGO_PKG_VERSION") && about["appVersion"] == about["version"]);
}

#[test]
fn values_that_would_do_nothing_or_harm_are_refused() {
    for (settings, cause) in [
        ("replica=1", "replica"),
        ("replicas=2", "replicas"),
        ("ingress.enabled=true", "host"),
        ("rbac.namespaces={shop}", "rbac.clusterWide"),
        (r"rbac.clusterWide=false,config.params.application\.namespaces=a", "cluster-wide"),
        ("split.redis.url=redis://cache:6379", "split.enabled"),
        ("split.enabled=true,split.redis.url=redis://a:password@cache", "url"),
        ("split.enabled=true,split.tls.secret=own", "repoSecret"),
        ("admission.enabled=true,admission.createCertificate=false", "caBundle"),
        ("split.enabled=true,pod.dataVolume.persistentVolumeClaim.claimName=a", "of its own"),
        ("dex.enabled=true,dex.pod.sidecars[0].name=a", "takes no sidecars"),
        ("keep[0].apiVersion=v1,keep[0].kind=ConfigMap,keep[0].name=argocd-cm", "both in config and in keep"),
    ] {
        let refusal = template(settings).expect_err(settings);
        assert!(refusal.contains(cause), "{settings}: {refusal}");
    }
}

#[test]
fn supplied_secrets_are_used_and_redis_is_the_repo_roles_alone() {
    let rendered = template(
        "split.enabled=true,split.tls.secret=own,split.tls.repoSecret=own-repo,serviceMonitor.enabled=true,\
         split.redis.url=rediss://cache:6379,split.redis.passwordSecret=cache,split.repo.pod.env.LIMIT=10000000,\
         config.params.otlp\\.address=collector:4317",
    )
    .unwrap();
    let objects: Vec<_> = rendered.split("\n---\n").map(|one| windlass_core::yaml::parse(one).unwrap()).collect();
    assert!(!objects.iter().any(|one| one["kind"] == "Secret"));
    let pod = |name: &str| {
        let workload =
            objects.iter().find(|one| one["metadata"]["name"] == name && one["spec"]["template"].is_object());
        workload.unwrap()["spec"]["template"]["spec"].to_string()
    };
    for part in [
        "own-repo",
        "collector:4317",
        "rediss://cache:6379",
        "WINDLASS_REDIS_PASSWORD",
        r#""10000000""#,
        r#"Token":false"#,
    ] {
        assert!(pod("windlass-repo").contains(part) && !pod("windlass-controller").contains(part), "{part}");
    }
    let monitor = objects.iter().find(|one| one["kind"] == "ServiceMonitor").unwrap();
    let wanted = monitor["spec"]["selector"]["matchLabels"].as_object().unwrap();
    let is_scraped = |one: &&Value| {
        one["kind"] == "Service" && wanted.iter().all(|(label, value)| one["metadata"]["labels"][label] == *value)
    };
    let scraped: Vec<_> = objects.iter().filter(is_scraped).map(|one| &one["spec"]["ports"][0]["name"]).collect();
    assert_eq!(scraped, [&monitor["spec"]["endpoints"][0]["port"]]);
}

#[test]
fn the_repo_role_is_given_the_listen_addresses_that_it_cannot_read() {
    let key = |name: &str, host: &str| format!("config.params.reposerver\\.{name}\\.address={host}");
    let rendered = |host| {
        template(&format!("split.enabled=true,{},{}", key("listen", host), key(r"metrics\.listen", host))).unwrap()
    };
    for (host, listen, is_confined) in
        [("localhost", "127.0.0.1:8081", true), ("::1", "[::1]:8081", true), ("0.0.0.0", "0.0.0.0:8081", false)]
    {
        let rendered = rendered(host);
        assert!(rendered.contains(listen) && rendered.contains("WINDLASS_METRICS_HOST") == is_confined, "{host}");
    }
}

#[test]
fn two_renders_are_the_same_and_only_a_fresh_installation_gets_the_defaults() {
    let everything = "crds.install=true,split.enabled=true,admission.enabled=true";
    let fresh = template(everything).unwrap();
    assert!(fresh == template(everything).unwrap() && !fresh.contains("kind: Secret\n"));
    let taking_over = template(&format!("{everything},takeover=true")).unwrap();
    for part in ["mass-deletion", "github.com ssh-ed25519", "CiliumIdentity"] {
        assert!(fresh.contains(part) && !taking_over.contains(part), "{part}");
    }
    assert!(template("takeover=true,policy.recommended=true").unwrap().contains("mass-deletion"));
}

#[test]
fn the_data_fits_what_is_requested_and_a_lasting_volume_has_one_pod_at_a_time() {
    let workload = |settings| {
        let rendered = template(settings).unwrap();
        let mut objects = rendered.split("\n---\n").map(|one| windlass_core::yaml::parse(one).unwrap());
        objects.find(|one| one["kind"] == "Deployment").unwrap()["spec"].take()
    };
    let usual = workload("replicas=1");
    let container = &usual["template"]["spec"]["containers"][0];
    let limits = items(&container["env"]).iter().filter(|variable| text(&variable["name"]).ends_with("_LIMIT_MIB"));
    assert_eq!(limits.map(|variable| text(&variable["value"]).parse::<u32>().unwrap()).sum::<u32>(), 3 * 1024);
    assert!(container["resources"]["requests"]["ephemeral-storage"] == "4Gi" && usual["strategy"].is_null());

    let lasting = workload("pod.dataVolume.persistentVolumeClaim.claimName=a,pod.resources.limits.cpu=8");
    assert_eq!(lasting["strategy"]["rollingUpdate"]["maxSurge"], 0);
    assert!(!lasting.to_string().contains("ephemeral-storage") && lasting.to_string().contains("limits.cpu"));
}

#[test]
fn a_sidecar_runs_where_sources_are_rendered_and_gets_neither_the_token_nor_the_keys() {
    for (split, expected) in [(false, 1), (true, 3)] {
        let rendered =
            template(&format!("split.enabled={split},pod.sidecars[0].name=vault,pod.sidecars[0].image=a")).unwrap();
        let objects: Vec<_> = rendered.split("\n---\n").map(|one| windlass_core::yaml::parse(one).unwrap()).collect();
        let pods: Vec<_> =
            objects.iter().map(|one| &one["spec"]["template"]["spec"]).filter(|pod| pod.is_object()).collect();
        let with_sidecar: Vec<_> = pods.iter().filter(|pod| items(&pod["containers"]).len() == 2).collect();
        assert_eq!((pods.len(), with_sidecar.len()), (expected, 1));
        let pod = with_sidecar[0];
        assert_eq!(pod["automountServiceAccountToken"], false);
        assert_eq!(pod["initContainers"][0]["args"][0], "plugin-server");
        assert!(pod["containers"][1]["volumeMounts"].is_null());
        let mounts = items(&pod["containers"][0]["volumeMounts"]);
        let has = |path: &str| mounts.iter().any(|mount| text(&mount["mountPath"]).ends_with(path));
        assert!(has("/dev/shm") && has("cmp-server/plugins") && has("serviceaccount") != split);
        assert!(mounts.iter().all(|mount| items(&pod["volumes"]).iter().any(|volume| volume["name"] == mount["name"])));
    }
}

fn objects(settings: &str) -> Vec<Value> {
    template(settings).unwrap().split("\n---\n").map(|one| windlass_core::yaml::parse(one).unwrap()).collect()
}

#[test]
fn narrow_rights_have_exec_only_for_the_terminal() {
    for (settings, expected) in [
        ("replicas=1", false),
        (r"config.cm.exec\.enabled=false", false),
        (r"config.cm.exec\.enabled=true", true),
        (r"config.cm.exec\.enabled=true,rbac.exec=false", false),
        ("rbac.exec=true,rbac.clusterWide=false,rbac.namespaces={shop}", true),
    ] {
        let rendered = template(&format!("rbac.rules[0].resources={{pods}},{settings}")).unwrap();
        assert_eq!(rendered.matches("pods/exec").count(), usize::from(expected), "{settings}");
    }
}

#[test]
fn dex_has_nothing_of_the_other_pods_but_their_place_and_only_servers_reach_it() {
    let objects = objects(
        "dex.enabled=true,dex.secrets={sso},split.enabled=true,networkPolicy.enabled=true,\
         pod.env.TOKEN=hush,pod.labels.a=hush,pod.volumes[0].name=hush,pod.nodeSelector.pool=system",
    );
    let of = |kind: &str| {
        objects.iter().find(|one| one["kind"] == kind && one["metadata"]["name"] == "windlass-dex").unwrap()
    };
    let pod = &of("Deployment")["spec"]["template"];
    assert!(!pod.to_string().contains("hush") && pod["spec"]["nodeSelector"]["pool"] == "system", "{pod}");
    let rule = json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["argocd-secret", "sso"], "verbs": ["get"]});
    assert_eq!(of("Role")["rules"][1], rule);
    let servers = json!({"windlass.dev/release": "windlass", "windlass.dev/role": "server"});
    assert_eq!(of("NetworkPolicy")["spec"]["ingress"][0]["from"], json!([{"podSelector": {"matchLabels": servers}}]));
}

#[test]
fn a_config_map_is_declared_once() {
    let extra = "extraObjects[0].apiVersion=v1,extraObjects[0].kind=ConfigMap,extraObjects[0].metadata.name=argocd-notifications-cm";
    let count =
        |settings| objects(settings).iter().filter(|one| one["metadata"]["name"] == "argocd-notifications-cm").count();
    assert_eq!([count("replicas=1"), count(extra), count("config.notifications.context=a")], [0, 1, 1]);
    assert!(template(&format!("{extra},config.notifications.context=a")).unwrap_err().contains("both in config"));
}
