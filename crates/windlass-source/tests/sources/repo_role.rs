//! Sources through replicas of the repo role.

use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::json;
use windlass_source::{Freshness, RenderRequest, RepoServer, SourceError};

use crate::support::role::{self, Replica, caller};
use crate::support::*;

const FETCHES: &str = "argocd_git_request_total";
const SERVED: &str = "windlass_repo_served_total";

fn lab_on(replicas: &[&Replica]) -> Lab {
    let mut lab = Lab::new();
    lab.sources = caller(replicas);
    lab
}

#[tokio::test]
async fn every_question_has_the_answer_that_it_has_at_home() {
    let (replica, mut lab) = (Replica::start(), Lab::new());
    lab.repo.write("app/a.yaml", config_map("a")).write("data/raw", [0, 255, 10]).commit();
    lab.repo.git(&["tag", "v1"]).unwrap();
    let (url, charts) = (lab.url("shop.git"), lab.publish("web", &["1.2.0"]));
    let chart =
        json!({"repoURL": charts, "chart": "web", "targetRevision": "1.*", "helm": {"valuesObject": {"a": null}}});
    let mut answers = Vec::new();
    for sources in [lab.sources.clone(), caller(&[&replica])] {
        lab.sources = sources.clone();
        lab.set_secret("repository", &[("url", &url)]);
        let (secret, source) = (&lab.settings.secrets[0], lab.request(chart.clone()).sources.remove(0));
        let rendered = lab.render(json!([{}, chart])).await;
        let tree = sources.git_tree(&url, "v1", "default", Freshness::Cached).await.unwrap();
        answers.push([
            format!("{rendered:?} {:?}", objects(&rendered)),
            format!("{:?}", sources.render(&lab.request(json!([{}, {"path": "gone"}]))).await.unwrap_err()),
            format!("{:?}", sources.render(&lab.request(json!({"path": "/app"}))).await.unwrap_err()),
            format!("{} {:?} {:?}", tree.revision(), tree.files().await.unwrap(), tree.directories().await.unwrap()),
            format!("{:?} {:?}", tree.read("data/raw").await.unwrap(), tree.read("gone").await.unwrap_err()),
            format!("{:?}", sources.commit(&url, "HEAD", &crate::support::project("default", &[])).await.unwrap()),
            format!("{:?}", sources.refs(&url, "default").await.unwrap()),
            sources.resolve(source.clone(), "default").await.unwrap(),
            sources.chart_metadata(source, "default").await.unwrap().to_string(),
            format!("{:?}", sources.check_access(secret).await),
            sources.connection_state(secret, true).await.unwrap().url,
            sources.connection_state(secret, false).await.unwrap().successful.to_string(),
        ]);
    }
    assert_eq!(answers[0], answers[1]);
    assert_eq!(replica.metric("windlass_render_total"), 2);
}

#[tokio::test]
async fn one_instant_costs_each_replica_one_fetch_and_a_later_one_another() {
    let replicas = [Replica::start(), Replica::start()];
    let lab = lab_on(&[&replicas[0], &replicas[1]]);
    for round in 1..=2 {
        for directory in 0..60 {
            lab.repo.write(&format!("{directory}/a.yaml"), config_map(&format!("a-{directory}-{round}")));
        }
        let (commit, freshness) = (lab.repo.commit(), Freshness::Since(Instant::now()));
        let request =
            |directory: u8| RenderRequest { freshness, ..lab.request(json!({"path": directory.to_string()})) };
        let requests: Vec<_> = (0..60).map(request).collect();
        // The late ones come when the fetch is over.
        for wave in requests.chunks(30) {
            for rendered in join_all(wave.iter().map(|request| lab.send(request))).await {
                assert_eq!(rendered.unwrap().revisions, [commit.as_str()]);
            }
        }
        assert_eq!(replicas.each_ref().map(|replica| replica.metric(FETCHES)), [round, round]);
    }
    assert_eq!(replicas.iter().map(|replica| replica.metric(SERVED)).sum::<usize>(), 120);
}

#[tokio::test]
async fn a_replica_that_is_behind_never_takes_a_caller_back() {
    for is_cached in [true, false] {
        let mut replicas = vec![Replica::start(), Replica::start()];
        let lab = lab_on(&[&replicas[0], &replicas[1]]);
        // The commit that matters is that of a base, in a repository which the request does not name.
        let base = lab.another_repo("base.git");
        base.write("kustomization.yaml", "resources: [a.yaml]").write("a.yaml", config_map("old")).commit();
        lab.repo.write("app/kustomization.yaml", format!("resources: ['{}?ref=main']", lab.url("base.git"))).commit();
        let early = lab.request(json!({}));
        lab.send(&early).await.unwrap();
        replicas.sort_by_key(|replica| replica.metric(SERVED));
        caller(&[&replicas[0]]).render(&lab.request(json!({}))).await.unwrap();

        base.write("a.yaml", config_map("new")).commit();
        assert_eq!(lab.names(json!({})).await, ["new"]);
        replicas.pop();
        let request = if is_cached { RenderRequest { freshness: Freshness::Cached, ..early } } else { early };
        assert_eq!(objects(&lab.send(&request).await.unwrap())[0]["metadata"]["name"], "new");
    }
}

#[tokio::test]
async fn what_one_caller_fetched_is_not_served_to_one_without_its_credentials() {
    let replica = Replica::start();
    let mut lab = lab_on(&[&replica]);
    let commit = lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.web.demand(basic("ann", "sesame"));
    let url = lab.url("shop.git");
    let request = RenderRequest { freshness: Freshness::Cached, revisions: vec![commit], ..lab.request(json!({})) };
    lab.set_secret("repository", &[("url", &url), ("username", "ann"), ("password", "sesame")]);
    lab.send(&request).await.unwrap();

    assert!(matches!(caller(&[&replica]).render(&request).await, Err(SourceError::Fetch { .. })));
    lab.send(&request).await.unwrap();
    lab.set_secret("repository", &[("url", &url), ("username", "ann"), ("password", "guess")]);
    assert!(lab.send(&request).await.unwrap_err().contains("Authentication failed"));
}

#[tokio::test]
async fn an_outage_is_an_error_and_its_end_is_announced() {
    let replica = Replica::start();
    let (mut lab, port) = (lab_on(&[&replica]), replica.address.port());
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.web.demand(basic("ann", "sesame"));
    let url = lab.url("shop.git");
    lab.set_secret("repository", &[("url", &url), ("username", "ann"), ("password", "sesame")]);
    let tree = lab.sources.git_tree(&url, "main", "default", Freshness::Cached).await.unwrap();

    drop(replica);
    lab.refuses(json!({}), "the repo role can't be reached").await;
    assert!(matches!(tree.files().await, Err(SourceError::Unavailable(_))));
    let _successor = Replica::start_at(port);
    assert_eq!(lab.sources.await_recovery().await, [url]);
    assert_eq!(tree.files().await.unwrap(), ["app/a.yaml"]);
}

#[tokio::test]
async fn a_call_under_way_moves_to_another_replica_and_ends_in_time() {
    let mut replicas = vec![Replica::start(), Replica::start()];
    let lab = lab_on(&[&replicas[0], &replicas[1]]);
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    lab.web.intercept(move |_| gate.lock().unwrap().recv().ok().and(None));

    let crash = async {
        role::until("the call to arrive", || replicas.iter().any(|replica| replica.metric(SERVED) > 0)).await;
        replicas.retain(|replica| replica.metric(SERVED) == 0);
        let hasty = role::connect(RepoServer { timeout: Duration::from_millis(100), ..role::server(&[&replicas[0]]) });
        let error = hasty.render(&lab.request(json!({}))).await.unwrap_err().to_string();
        assert!(error.contains("WINDLASS_REPO_TIMEOUT"), "{error}");
        drop(release);
    };
    assert_eq!(tokio::join!(lab.names(json!({})), crash).0, ["a"]);
}

#[tokio::test]
async fn another_installation_and_too_large_a_request_are_refused() {
    let replica = Replica::start();
    let lab = lab_on(&[&replica]);
    let (_directory, tls) = role::installation();
    let stranger = role::connect(RepoServer { tls, ..role::server(&[&replica]) });
    let error = stranger.render(&lab.request(json!({}))).await.unwrap_err().to_string();
    assert!(error.contains("invalid peer certificate"), "{error}");

    let large = RenderRequest { app_name: "a".repeat(64 << 20), ..lab.request(json!({})) };
    assert!(lab.send(&large).await.unwrap_err().contains("passes the limit of 64 MiB"));
    assert_eq!(replica.metric(SERVED), 0);
}
