//! Pod logs, from a Node through the API server to each kind of client.

use std::io::{BufRead, BufReader};
use std::process::Command;

use windlass_testbed::{Process, node};

use super::*;
use crate::harness::objects::deployment;
use crate::harness::{HOME, With, binary};

#[test]
fn logs_reach_rest_argocd_and_windlass() {
    let web = Web::start("web-logs");
    let (api, case) = (&web.api, &web.api.case);
    let _node = HOME.start_node(&case.name).unwrap();
    let logging = |name, tag, log: &str| {
        deployment(name, tag).with(json!({"spec": {"template": {"metadata": {"annotations": {node::LOG: log}}}}}))
    };
    let pair = logging("web", "1", "up\nGET /ü\nERROR disk").with(json!({"spec": {"replicas": 2}}));
    case.commit(&[pair, logging("db", "1", "db up"), logging("stuck", "unpullable", "")]);
    case.app(json!({})).sync(json!({}));
    let rest = |query: &str| api.get(&format!("applications/web-logs/logs?{query}"), &web.admin).lines();
    let contents = |query: &str| -> Vec<String> {
        let entries = rest(query).filter(|entry| entry["result"]["last"] != true);
        let mut lines: Vec<_> = entries.map(|entry| text(&entry["result"]["content"]).to_owned()).collect();
        lines.sort();
        lines
    };
    let of_web = "group=apps&kind=Deployment&resourceName=web";
    wait::until("every Pod to have its log", || contents("filter=up") == ["db up", "up", "up"]);

    let times: Vec<jiff::Timestamp> =
        rest(of_web).map(|entry| text(&entry["result"]["timeStampStr"]).parse().unwrap()).collect();
    assert!(times.len() == 7 && times.is_sorted(), "{times:?}");
    assert_eq!(contents(&format!("{of_web}&tailLines=1")), ["ERROR disk"; 2]);
    assert_eq!(contents(&format!("{of_web}&filter=!error")), ["GET /ü", "GET /ü", "up", "up"]);
    assert_eq!(contents(&format!("{of_web}&sinceTime=2999-01-01T00:00:00Z")), [""; 0]);
    wait::until("the reason why a Pod has no log", || {
        contents("resourceName=stuck").concat().contains("waiting to start")
    });
    assert!(contents("resourceName=db&container=none").concat().contains("container none is not valid"));

    let argocd = |arguments: &str| {
        let mut command = api.argocd_command(&["app", "logs", "web-logs", "--insecure", "--server", &api.address]);
        command.env("ARGOCD_AUTH_TOKEN", &web.admin).args(arguments.split(' '));
        command
    };
    let windlass = |arguments: &str| {
        let mut command = Command::new(binary());
        command.env_clear().env("HOME", api.home.path()).env("WINDLASS_TOKEN", &web.admin);
        command.args(["app", "logs", "web-logs", "--insecure", "--server", &api.address]).args(arguments.split(' '));
        command
    };
    let printed = |mut command: Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert_eq!(printed(argocd("--group=apps --kind=Deployment --name=web --tail=2 --filter=get")), "GET /ü\nGET /ü\n");
    let lines = printed(windlass("--tail=1 --filter=error"));
    assert!(
        lines.lines().count() == 2
            && lines.lines().all(|line| line.starts_with("web-") && line.ends_with(" ERROR disk")),
        "{lines}"
    );

    let pods = case.kube.list("Pod", &case.name);
    let db = pods.iter().map(|pod| text(&pod["metadata"]["name"])).find(|name| name.starts_with("db-")).unwrap();
    let follow = |mut command| {
        let (process, output) = Process::spawn_piped(&mut command, &api.home).unwrap();
        (process, BufReader::new(output).lines().map(Result::unwrap))
    };
    let mut followers =
        [argocd("--kind=Deployment --name=db --follow"), windlass("--resource=Deployment/db --follow")].map(follow);
    let mut stream = rest(&format!("podName={db}&follow=true"));
    for (line, next_log) in [("db up", "db up\nnew line"), ("new line", "")] {
        assert_eq!(stream.next().unwrap()["result"]["content"], line);
        followers.iter_mut().for_each(|(_, lines)| assert!(lines.next().unwrap().ends_with(line)));
        case.edit("Pod", db, json!({"metadata": {"annotations": {node::LOG: next_log}}}));
    }
    case.kube.delete("Pod", &case.name, db);
    assert_eq!(stream.next().unwrap()["result"]["last"], true);
}
