//! One trace across two processes, as a collector receives it.

use std::iter::successors;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use tokio::runtime::Runtime;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use super::Repos;
use crate::harness::objects::{automated, secret};
use crate::harness::{json, wait};

/// A collector made from OpenTelemetry's published definitions: <https://opentelemetry.io/docs/specs/otlp/#otlpgrpc>
struct Collector(Arc<Mutex<Vec<ResourceSpans>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> tonic::Result<tonic::Response<ExportTraceServiceResponse>> {
        if request.metadata().get("x-tenant").is_some_and(|tenant| tenant == "blue") {
            self.0.lock().unwrap().extend(request.into_inner().resource_spans);
        }
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

/// The names from a span of this name up to its trace's root, for each such span.
fn lineages(exports: &[ResourceSpans], name: &str) -> Vec<Vec<String>> {
    let spans: Vec<&Span> =
        exports.iter().flat_map(|export| &export.scope_spans).flat_map(|scope| &scope.spans).collect();
    let parent = |child: &&Span| {
        spans.iter().copied().find(|span| span.trace_id == child.trace_id && span.span_id == child.parent_span_id)
    };
    let named = spans.iter().copied().filter(|span| span.name == name);
    named.map(|span| successors(Some(span), parent).map(|span| span.name.clone()).collect()).collect()
}

#[test]
fn a_pass_is_followed_into_the_repo_role_and_no_secret_leaves() {
    let (runtime, exports) = (Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let incoming = runtime.block_on(async { TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap() });
    let address = incoming.local_addr().unwrap().to_string();
    runtime.spawn(Server::builder().serve_with_incoming(TraceServiceServer::new(Collector(exports.clone())), incoming));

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
    let text = format!("{:?}", exports.lock().unwrap());
    for word in ["windlass-repo", "far-north", "repo-traces", "Version"] {
        assert!(text.contains(word), "{word}");
    }
    assert!(!text.contains("hunter2"));
}
