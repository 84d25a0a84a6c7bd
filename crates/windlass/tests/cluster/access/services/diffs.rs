//! The diff that the stock `argocd` program works out for itself.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA256, digest};

use super::Session;
use crate::harness::objects::{containers, deployment, note, object, secret};
use crate::harness::{Value, With, json, wait};

#[test]
fn the_diff_of_a_revision_has_neither_status_nor_ignored_fields() {
    let ignored = "jsonPointers: [/spec/revisionHistoryLimit, /spec/strategy, /spec/suspend, /spec/updateStrategy]";
    let session = Session::start("diff-revision", json!({"resource.customizations.ignoreDifferences.all": ignored}));
    let case = &session.api.case;
    let workload = |name| deployment(name, "1").with(json!({"spec": {"replicas": 2, "minReadySeconds": 1}}));
    let template = json!({"spec": {"restartPolicy": "Never", "containers": containers("1")}});
    let schedule = json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}});
    let all = [
        workload("web"),
        workload("db").with(json!({"kind": "StatefulSet"})),
        deployment("agent", "1").with(json!({"kind": "DaemonSet", "spec": {"replicas": null}})),
        object("batch/v1", "CronJob", "report").with(schedule),
        object("v1", "Service", "web").with(json!({"spec": {"ports": [{"port": 80}]}})),
        note("tuned", "git"),
        workload("old"),
    ];
    let labelled = |version: &str| -> Vec<Value> {
        let labels = json!({"metadata": {"labels": {"version": version, "owner": "git"}}});
        all.iter().map(|object| object.clone().with(labels.clone())).collect()
    };
    let container = ".spec.template.spec.containers[]?";
    let rule = json!({
        "group": "*",
        "kind": "*",
        "jsonPointers": ["/spec/replicas", "/data/value", "/spec/clusterIP", "/spec/sessionAffinity"],
        "jqPathExpressions": [".metadata.labels.owner", format!("{container}.resources"), format!("{container}.imagePullPolicy")],
        "managedFieldsManagers": ["tuner"],
    });
    let app = session.synced(&labelled("one"), json!({"ignoreDifferences": [rule]}));
    let by_hand =
        json!({"metadata": {"labels": {"owner": "hand"}}, "spec": {"replicas": 3, "revisionHistoryLimit": 7}});
    for (kind, name) in [("Deployment", "web"), ("Deployment", "old"), ("StatefulSet", "db")] {
        case.edit(kind, name, by_hand.clone());
    }
    case.kube.patch_as("tuner", "Deployment", &case.name, "web", &json!({"spec": {"minReadySeconds": 5}}));
    case.edit("CronJob", "report", json!({"spec": {"suspend": true}}));
    case.edit("ConfigMap", "tuned", json!({"data": {"value": "hand"}}));
    let proposed = case.commit(&labelled("two"));
    case.commit(&labelled("one")[..all.len() - 1]);
    app.refresh();

    let output = session.api.argocd_command(&["app", "diff", &case.name, "--revision", &proposed]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let changed: Vec<&str> = printed.lines().filter(|line| line.starts_with(['<', '>'])).collect();
    assert_eq!(changed, ["<     version: one", ">     version: two"].repeat(all.len()), "{printed}");
}

#[test]
fn a_working_tree_is_rendered_for_a_reader_with_its_secrets_masked_and_no_plugin() {
    let session = Session::start("diff-upload", json!({"accounts.ann": "apiKey"}));
    let case = &session.api.case;
    session.synced(&[note("a", "committed")], json!({}));
    // It takes several messages.
    let padding: String = (0..5000).map(|line| format!("# {line}\n")).collect();
    let objects = [note("a", "uncommitted"), secret("key", json!({"k": "hunter2"}))];
    case.repo.write_objects("app/objects.yaml", &objects).write("app/notes.yaml", padding);
    let (local, reader) = (format!("--local={}", case.repo.path().display()), session.ann(&[]));
    session.api.set_rbac(json!({"policy.csv": "g, ann, role:readonly"}));
    wait::until("the policy", || session.api.can(&reader, "projects/get/default"));
    let diff = |token: &str, flags: &[&str]| {
        let arguments = ["app", "diff", &case.name, &local, "--server-side-generate", "--auth-token", token];
        let output = session.api.argocd_command(&[&arguments, flags].concat()).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let printed = diff(&reader, &[]);
    assert!(printed.contains(">   value: uncommitted"), "{printed}");
    assert!(diff(&reader, &["--grpc-web"]).contains("not with --grpc-web"));

    // The stock program leaves Secrets out of its diff.
    let tar = Command::new("tar").args(["-czf", "-", "app"]).current_dir(case.repo.path()).output().unwrap().stdout;
    let upload = |checksum| json!({"query": {"name": case.name, "checksum": checksum}, "chunk": {"chunk": STANDARD.encode(&tar)}});
    let (path, checksum) = ("applications/manifestsWithFiles", hex::encode(digest(&SHA256, &tar)));
    let reply = session.ok("POST", path, upload(&*checksum)).to_string();
    assert!(reply.contains("++++") && !reply.contains("hunter2") && !reply.contains("aHVudGVyMg"), "{reply}");
    assert!(session.refused(400, "POST", path, upload("00")).contains("checksum"));

    case.repo.write("app/.argocd-source.yaml", "plugin: {name: vault}");
    assert!(diff(&reader, &[]).contains("only from those who may update"));
    assert!(diff(&session.token, &[]).contains("the plugin 'vault' can't be reached"));
    let mut noise = vec![0; 18 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    case.repo.write("large.json", noise);
    assert!(diff(&reader, &[]).contains("larger than the limit"));
}
