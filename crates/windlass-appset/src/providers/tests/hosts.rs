use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use windlass_core::applicationset::filters::RepositoryFilters;
use windlass_testbed::JsonReply;

use super::{TOKEN, github_pulls, linked_page, page, pull, query, serve};
use crate::generate::Answer;
use crate::providers::{Provider, Repository, Scan, gitea, github, gitlab};
use crate::web::{Service, Tls, Web};

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn found(body: Value) -> JsonReply {
    JsonReply::new(200, body)
}

fn not_found() -> JsonReply {
    JsonReply::new(404, json!({"message": "Not Found"}))
}

async fn scan(
    provider: Provider,
    service: &Service<'_>,
    all: Vec<Repository>,
    filters: Value,
    all_branches: bool,
) -> Answer {
    let filters = RepositoryFilters::new(&typed::<Vec<_>>(filters)).unwrap();
    Scan { provider, service, filters: &filters, all_branches, https: all_branches }.parameters(all).await.unwrap()
}

fn column(answer: &Answer, name: &str) -> Value {
    answer.parameters.iter().map(|parameters| parameters[name].clone()).collect()
}

#[test]
fn each_api_is_found_under_its_usual_path() {
    for (base, given, expected) in [
        (github::base as fn(&str) -> _, "", "https://api.github.com/"),
        (github::base, "https://git.example/", "https://git.example/api/v3"),
        (github::base, "https://git.example/api/v3/", "https://git.example/api/v3"),
        (gitlab::base, "", "https://gitlab.com/api/v4"),
        (gitea::base, "https://git.example/tea/", "https://git.example/tea/api/v1"),
    ] {
        assert_eq!(base(given).unwrap().as_str(), expected);
    }
    assert!(gitea::base("git.example").is_err() && gitea::base("file:///a").is_err());
}

#[tokio::test]
async fn github_pull_requests_of_every_page_are_filtered_by_label() {
    let all: Vec<_> = (1..=250).map(pull).collect();
    let server = serve(move |request| linked_page(request, &all, ""));
    let pulls = github_pulls(&Web::default(), &server, &["preview"]).await.unwrap();
    assert_eq!(pulls.len(), 125);
    let expected = json!({
        "number": "2", "title": "Change 2", "author": "dev", "labels": ["preview"],
        "branch": "Feature/my_2", "branch_slug": "feature-my-2", "target_branch": "main", "target_branch_slug": "main",
        "head_sha": "0123456789abcdef", "head_short_sha": "01234567", "head_short_sha_7": "0123456",
    });
    assert_eq!(json!(pulls[0].parameters()), expected);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {TOKEN}"));
}

#[tokio::test]
async fn github_repositories_are_filtered_by_name_and_path() {
    let repo = |id: u64, name: &str| {
        let (ssh, https) = (format!("git@host:{name}"), format!("https://host/{name}"));
        json!({"id": id, "name": name, "owner": {"login": "acme"}, "ssh_url": ssh, "clone_url": https, "default_branch": "main", "topics": ["a", "b"]})
    };
    let branch = |name| json!({"name": name, "commit": {"sha": "0123456789"}});
    let server = serve(move |request| match request.path.trim_start_matches("/api/v3/") {
        "orgs/acme/repos" => found(json!([repo(123_456_789, "shop"), repo(2, "empty"), repo(3, "skipped")])),
        "repos/acme/shop/branches/main" => found(branch("main")),
        "repos/acme/shop/branches" => found(json!([branch("main"), branch("Fix/a")])),
        "repos/acme/empty/branches" => found(json!([])),
        "repos/acme/shop/contents/k8s/a%20b" if query(request, "ref").unwrap() == "Fix/a" => found(json!([])),
        _ => not_found(),
    });
    let web = Web::default();
    let service = web.service(github::base(&server.url()).unwrap(), None, &Tls::default()).unwrap();
    let all = || async { github::repositories(&service, "acme").await.unwrap() };
    let answer = scan(Provider::Github, &service, all().await, json!([{"repositoryMatch": "shop|empty"}]), false).await;
    let expected = json!([{
        "organization": "acme", "repository": "shop", "repository_id": "123456789", "url": "git@host:shop",
        "branch": "main", "branchNormalized": "main", "sha": "0123456789", "short_sha": "01234567",
        "short_sha_7": "0123456", "labels": "a,b",
    }]);
    assert_eq!((json!(answer.parameters), answer.gap), (expected, None));

    let filters = json!([{"repositoryMatch": "shop|empty", "pathsExist": ["k8s/a b/"], "pathsDoNotExist": ["off"]}]);
    let answer = scan(Provider::Github, &service, all().await, filters, true).await;
    assert_eq!(
        [column(&answer, "branchNormalized"), column(&answer, "url")],
        [json!(["fix-a"]), json!(["https://host/shop"])]
    );
    assert!(server.requests().iter().all(|request| !request.path.contains("skipped")));
}

#[tokio::test]
async fn a_github_app_finds_its_installation() {
    let server = serve(|request| match (request.method.as_str(), request.path.trim_start_matches("/api/v3/")) {
        ("GET", "users/acme/installation") => found(json!({"id": 7})),
        ("POST", "app/installations/7/access_tokens") => {
            JsonReply::new(201, json!({"token": TOKEN, "expires_at": "2030-01-01T00:00:00Z"}))
        }
        _ => not_found(),
    });
    let web = Web::default();
    let app = web.service(github::base(&server.url()).unwrap(), None, &Tls::default()).unwrap();
    let granted = github::installation_token(&app, "", "acme").await.unwrap();
    assert_eq!(secrecy::ExposeSecret::expose_secret(&granted.token), TOKEN);
    assert!(github::installation_token(&app, "8", "acme").await.is_err());
}

#[tokio::test]
async fn gitlab_is_paged_by_its_headers_and_asked_by_encoded_path() {
    let request = |iid| json!({"iid": iid, "title": "t", "source_branch": "a", "target_branch": "b", "sha": null, "author": {"username": "dev"}, "labels": ["x"]});
    let requests: Vec<_> = (1..=120).map(request).collect();
    let project = |id: u64, branch: Value| json!({"id": id, "path": format!("p{id}"), "namespace": {"full_path": "acme/sub"}, "default_branch": branch, "topics": [], "tag_list": ["old"]});
    let projects =
        [project(1, json!("main")), project(2, json!("main")), project(3, Value::Null), project(4, json!("main"))];
    let server = serve(move |request| match request.path.trim_start_matches("/api/v4/") {
        "projects/acme%2Fshop/merge_requests" => {
            let (reply, next) = page(request, &requests, 100);
            reply.header("X-Next-Page", next.map_or(String::new(), |next| next.to_string()))
        }
        "groups/acme%2Fsub/projects" => found(json!(projects)),
        "projects/1/repository/branches/main" | "projects/2/repository/branches/main" => {
            found(json!({"name": "main", "commit": {"id": "abc"}}))
        }
        "projects/1/repository/tree" if query(request, "path").unwrap() == "k8s/base" => found(json!([{"name": "a"}])),
        "projects/2/repository/tree" => found(json!([])),
        _ => not_found(),
    });
    let (web, credential) = (Web::default(), gitlab::credential(TOKEN.into()));
    let service = web.service(gitlab::base(&server.url()).unwrap(), Some(credential), &Tls::default()).unwrap();
    let settings = typed(json!({"project": "acme/shop", "labels": ["x", "y&z"], "pullRequestState": "opened"}));
    assert_eq!(gitlab::pull_requests(&service, &settings).await.unwrap().len(), 120);
    let second = &server.requests()[1];
    assert_eq!(second.query, "state=opened&labels=x%2Cy%26z&per_page=100&page=2");
    assert_eq!(second.headers["private-token"], TOKEN);

    let all = gitlab::repositories(&service, &typed(json!({"group": "acme/sub"}))).await.unwrap();
    let answer = scan(Provider::Gitlab, &service, all, json!([{"pathsExist": ["k8s/base"]}]), false).await;
    assert_eq!([column(&answer, "repository"), column(&answer, "labels")], [json!(["p1"]), json!(["old"])]);
    assert_eq!(answer.gap.unwrap(), "the branch main of acme/sub/p4 was not found");
}

#[tokio::test]
async fn gitea_is_paged_by_its_count_even_where_pages_are_smaller_than_asked() {
    let pulls: Vec<_> = (1..=70).map(pull).collect();
    let server = serve(move |request| match request.path.trim_start_matches("/api/v1/") {
        "repos/acme/shop/pulls" => page(request, &pulls, 30).0.header("X-Total-Count", pulls.len()),
        "orgs/acme/repos" => found(json!([
            {"id": 1, "name": "shop", "ssh_url": "ssh://shop", "default_branch": "main"},
            {"id": 2, "name": "new", "default_branch": "main", "empty": true},
        ])),
        "repos/acme/shop/labels" => found(json!([{"name": "deploy"}])),
        "repos/acme/shop/branches/main" => found(json!({"name": "main", "commit": {"id": "abc"}})),
        _ => not_found(),
    });
    let (web, credential) = (Web::default(), gitea::credential(TOKEN.into()));
    let service = web.service(gitea::base(&server.url()).unwrap(), Some(credential), &Tls::default()).unwrap();
    assert_eq!(
        gitea::pull_requests(&service, &typed(json!({"owner": "acme", "repo": "shop"}))).await.unwrap().len(),
        70
    );
    assert_eq!(server.requests()[0].headers["authorization"], format!("token {TOKEN}"));
    let absent = gitea::pull_requests(&service, &typed(json!({"owner": "acme", "repo": "absent"}))).await;
    assert!(absent.unwrap_err().is_not_found());

    let all = gitea::repositories(&service, "acme").await.unwrap();
    let answer = scan(Provider::Gitea, &service, all, json!([{"labelMatch": "^dep"}]), false).await;
    assert_eq!((column(&answer, "sha"), answer.gap), (json!(["abc"]), None));
}
