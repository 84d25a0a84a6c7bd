//! What bounds and shares a replica's storage: the real `redis-server`, and the limit of the mirrors.

use std::process::Command;
use std::time::Duration;

use serde_json::json;
use windlass_source::{Freshness, Redis, RedisConfig, RenderRequest, Sources, Storage};
use windlass_testbed::{Authority, Process, Scratch, free_port};

use crate::support::role::{renderer, until};
use crate::support::*;

const PASSWORD: &str = "p@ss word";

/// The test itself talks to it through a socket file.
struct Server {
    process: Process,
    url: String,
    directory: Scratch,
}

impl Server {
    fn start(scheme: &str, port: u16) -> Self {
        let (directory, authority) = (Scratch::new("redis").unwrap(), Authority::new().unwrap());
        let identity = authority.server().unwrap();
        for (name, pem) in
            [("ca", authority.certificate()), ("certificate", identity.certificate), ("key", identity.key)]
        {
            directory.write(name, pem).unwrap();
        }
        let listen = match scheme {
            "redis" => format!("port {port}"),
            _ => format!("port 0\ntls-port {port}\ntls-cert-file certificate\ntls-key-file key\ntls-auth-clients no"),
        };
        let settings = format!("{listen}\nbind 127.0.0.1\nunixsocket socket\nsave ''\nrequirepass '{PASSWORD}'\n");
        let settings = directory.write("redis.conf", settings).unwrap();
        let mut process =
            Process::spawn(Command::new("redis-server").arg(settings).current_dir(directory.path()), &directory)
                .unwrap();
        process.await_ready(|| directory.join("socket").exists()).unwrap();
        Self { process, url: format!("{scheme}://127.0.0.1:{port}/2"), directory }
    }

    fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        let client =
            redis::Client::open(format!("unix://{}?db=2&pass=p%40ss%20word", self.directory.join("socket").display()));
        redis::cmd(words[0]).arg(&words[1..]).query(&mut client.unwrap().get_connection().unwrap()).unwrap()
    }

    /// A new replica, once it has connected.
    async fn replica(&self) -> (Scratch, Sources) {
        let config = RedisConfig {
            url: self.url.as_str().into(),
            password: Some(format!("{PASSWORD}\n").into()),
            ca_file: self.url.starts_with("rediss").then(|| self.directory.join("ca")),
            lifetime: Duration::from_secs(3600),
        };
        let replica = renderer(Storage { redis: Some(Redis::start(config).unwrap()), ..Storage::default() });
        until("the connection", || is_connected(&replica.1)).await;
        replica
    }
}

fn is_connected(sources: &Sources) -> bool {
    metric(sources, "windlass_redis_connected", "") == 1
}

fn count(sources: &Sources, request: &str, outcome: &str) -> usize {
    metric(sources, "windlass_redis_request_total", &format!(r#"request="{request}",outcome="{outcome}""#))
}

fn lab_of(directories: &[&str]) -> Lab {
    let lab = Lab::new();
    for directory in directories {
        lab.repo.write(&format!("{directory}/a.yaml"), config_map(&format!("{directory}-is-confidential")));
    }
    lab.repo.commit();
    lab
}

/// Checks the render, and returns how many the replica has carried out itself.
async fn render(lab: &Lab, sources: &Sources, directory: &str) -> usize {
    let rendered = sources.render(&lab.request(json!({"path": directory}))).await.unwrap();
    assert_eq!(objects(&rendered)[0]["metadata"]["name"], format!("{directory}-is-confidential"));
    metric(sources, "windlass_render_total", "")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_render_is_shared_unreadably_and_for_a_while() {
    for scheme in ["redis", "rediss"] {
        let (lab, server) = (lab_of(&["one"]), Server::start(scheme, free_port().unwrap()));
        let (first, second) = (server.replica().await, server.replica().await);
        assert_eq!(render(&lab, &first.1, "one").await, 1);
        until("the entry to be stored", || count(&first.1, "set", "stored") == 1).await;
        assert_eq!(render(&lab, &second.1, "one").await, 0);

        let name: String = server.ask(&["RANDOMKEY"]);
        assert!((1..=3600).contains(&server.ask::<i64>(&["TTL", &name])));
        assert!(!String::from_utf8_lossy(&server.ask::<Vec<u8>>(&["GET", &name])).contains("confidential"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_entry_that_is_altered_or_moved_is_a_miss() {
    let (lab, server) = (lab_of(&["one", "two"]), Server::start("redis", free_port().unwrap()));
    let (first, second) = (server.replica().await, server.replica().await);
    render(&lab, &first.1, "one").await;
    render(&lab, &first.1, "two").await;
    until("the entries to be stored", || count(&first.1, "set", "stored") == 2).await;
    let names: Vec<String> = server.ask(&["KEYS", "*"]);
    server.ask::<i64>(&["COPY", &names[0], &names[1], "REPLACE"]);
    server.ask::<i64>(&["SETRANGE", &names[0], "20", "forged"]);

    render(&lab, &second.1, "one").await;
    assert_eq!(render(&lab, &second.1, "two").await, 2);
    assert_eq!(count(&second.1, "get", "damaged"), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_stalled_or_dead_redis_fails_no_render_and_is_used_again() {
    let (lab, port) = (lab_of(&["full", "stalled", "skipped", "dead", "back"]), free_port().unwrap());
    let server = Server::start("redis", port);
    let (_directory, sources) = server.replica().await;
    server.ask::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    render(&lab, &sources, "full").await;
    until("the refusal", || count(&sources, "set", "failed") == 1).await;

    server.process.signal("STOP").unwrap();
    render(&lab, &sources, "stalled").await;
    render(&lab, &sources, "skipped").await;
    assert!(count(&sources, "get", "failed") <= 1, "only the first render waits for it");
    drop(server);
    render(&lab, &sources, "dead").await;

    let _server = Server::start("redis", port);
    until("a new connection", || is_connected(&sources)).await;
    render(&lab, &sources, "back").await;
    until("the entry to be stored", || count(&sources, "set", "stored") == 1).await;
}

#[tokio::test]
async fn a_render_is_stopped_at_the_time_that_is_set() {
    let lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo
        .write("app/templates/slow.yaml", "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}")
        .commit();
    let (_directory, sources) =
        renderer(Storage { render_timeout: Some(std::time::Duration::from_secs(1)), ..Storage::default() });
    let message = sources.render(&lab.request(json!({}))).await.unwrap_err().to_string();
    assert!(message.contains("the limit of 1 seconds"), "{message}");
}

#[tokio::test]
async fn the_mirrors_unused_for_longest_make_room_and_come_back_when_needed() {
    let lab = Lab::new();
    let (directory, sources) = renderer(Storage { repositories_limit_bytes: 250_000, ..Storage::default() });
    let mut random = fastrand::Rng::with_seed(1);
    let requests = ["a", "b", "c"].map(|name| {
        let ballast: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(100_000).collect();
        lab.another_repo(name).write("ballast", ballast).write("app/a.yaml", config_map(name)).commit();
        lab.request(json!({"repoURL": lab.url(name), "path": "app"}))
    });
    let fetches = || metric(&sources, "argocd_git_request_total", "");
    for request in &requests {
        sources.render(request).await.unwrap();
    }
    assert_eq!(std::fs::read_dir(directory.join("data/git")).unwrap().count(), 2);
    sources.render(&RenderRequest { freshness: Freshness::Cached, ..requests[1].clone() }).await.unwrap();
    assert_eq!(fetches(), 3);
    assert_eq!(objects(&sources.render(&requests[0]).await.unwrap())[0]["metadata"]["name"], "a");
    assert_eq!(fetches(), 4);
}
