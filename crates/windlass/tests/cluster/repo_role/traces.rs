//! One trace across two processes, as a collector receives it.

use std::iter::successors;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use windlass_grpc::Handler;

use super::Repos;
use crate::harness::objects::{automated, secret};
use crate::harness::{json, wait};

/// The values of a protobuf message's field that holds bytes, text or messages.
fn fields(mut message: &[u8], wanted: usize) -> Vec<&[u8]> {
    fn varint(bytes: &mut &[u8]) -> usize {
        let (digits, rest) = bytes.split_at(bytes.iter().position(|byte| *byte < 0x80).unwrap() + 1);
        *bytes = rest;
        digits.iter().rev().fold(0, |number, digit| number << 7 | usize::from(digit & 0x7f))
    }
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => message.iter().position(|byte| *byte < 0x80).unwrap() + 1,
            1 => 8,
            _ => varint(&mut message),
        };
        let value = message.split_off(..length).unwrap();
        found.extend((tag >> 3 == wanted).then_some(value));
    }
    found
}

/// The names from a span of this name up to its trace's root, for each such span.
fn lineages(exports: &[u8], name: &str) -> Vec<Vec<String>> {
    let spans: Vec<_> = [1, 2, 2]
        .into_iter()
        .fold(vec![exports], |outer, field| outer.into_iter().flat_map(|message| fields(message, field)).collect());
    let parent = |child: &[u8]| {
        spans.iter().copied().find(|span| fields(span, 1) == fields(child, 1) && fields(span, 2) == fields(child, 4))
    };
    let named = |span: &[u8]| String::from_utf8(fields(span, 5).concat()).unwrap();
    spans
        .iter()
        .copied()
        .filter(|span| named(span) == name)
        .map(|span| successors(Some(span), |span: &&[u8]| parent(span)).map(named).collect())
        .collect()
}

#[test]
fn a_pass_is_followed_into_the_repo_role_and_no_secret_leaves() {
    let (runtime, exports) = (Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, received) = (listener.local_addr().unwrap().to_string(), exports.clone());
    let collect: Handler = Arc::new(move |head, message| {
        if head.headers.get("x-tenant").is_some_and(|tenant| tenant == "blue") {
            received.lock().unwrap().extend_from_slice(&message);
        }
        Box::pin(async { Ok(Vec::new()) })
    });
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(windlass_grpc::serve(Box::new(stream), 4 << 20, collect.clone(), Default::default()));
        }
    });

    let variables = [
        ("WINDLASS_OTLP_ADDRESS", address.as_str()),
        ("WINDLASS_OTLP_HEADERS", "x-tenant=blue"),
        ("WINDLASS_OTLP_ATTRS", "region:far-north"),
    ];
    let repos = Repos::start(1, &variables);
    let case = repos.case("repo-traces", &[&variables[..], &[("WINDLASS_PLAINTEXT", "true")]].concat());
    let commit = case.commit(&[secret("login", json!({"password": "hunter2"}))]);
    let mut spec = automated();
    spec["source"] = json!({"repoURL": case.repo.url().replace("://", "://ann:hunter2@")});
    case.app(spec).await_deployed(&commit);
    let api = ureq::Agent::config_builder().proxy(None).build().new_agent();
    api.get(format!("http://{}/api/version", case.windlass().api_address())).call().unwrap();

    for lineage in [
        &["fetch", "repo/Render", "repo/Render", "pass"][..],
        &["render", "repo/Render", "repo/Render", "pass"],
        &["sync", "pass"],
    ] {
        wait::until(&lineage.join(" in "), || {
            lineages(&exports.lock().unwrap(), lineage[0]).iter().any(|found| found == lineage)
        });
    }
    assert!(case.windlass().terminate().unwrap().success());
    let text = String::from_utf8_lossy(&exports.lock().unwrap()).into_owned();
    for word in ["windlass-repo", "far-north", "repo-traces", "Version"] {
        assert!(text.contains(word), "{word}");
    }
    assert!(!text.contains("hunter2"));
}
