use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use windlass_core::applicationset::filters::RepositoryFilters;
use windlass_testbed::JsonReply;

use super::{TOKEN, github_pulls, linked_page, page, pull, query, serve};
use crate::generate::Answer;
use crate::providers::{Provider, Repository, Scan, azure_devops, bitbucket, bitbucket_server, gitea, github, gitlab};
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

/// <https://developer.atlassian.com/cloud/bitbucket/rest/intro/#pagination>
#[tokio::test]
async fn bitbucket_cloud_is_paged_by_the_link_in_its_answer() {
    let side = |name| json!({"branch": {"name": name}, "commit": {"hash": "0123456789ab"}});
    let pulls: Vec<_> = (1..=60).map(|id| json!({"id": id, "title": "t", "source": side("fix"), "destination": side("main"), "author": {"nickname": "dev"}})).collect();
    let links =
        json!({"clone": [{"name": "https", "href": "https://host/shop"}, {"name": "ssh", "href": "git@host:shop"}]});
    let server = serve(move |request| match request.path.trim_start_matches("/repositories/acme") {
        "/shop/pullrequests" => {
            let (reply, next) = page(request, &pulls, 50);
            let next = next.map(|page| format!("http://{}{}?page={page}", request.headers["host"], request.path));
            found(json!({"values": reply.body, "next": next}))
        }
        "" => {
            found(json!({"values": [{"uuid": "{1}", "slug": "shop", "mainbranch": {"name": "main"}, "links": links}]}))
        }
        "/shop/refs/branches/main" => found(json!({"name": "main", "target": {"hash": "abc"}})),
        "/shop/src/abc/k8s/base" => found(json!({"type": "commit_directory"})),
        _ => not_found(),
    });
    let web = Web::default();
    let service = web.service(bitbucket::base(&server.url()).unwrap(), None, &Tls::default()).unwrap();
    let pulls = bitbucket::pull_requests(&service, &typed(json!({"owner": "acme", "repo": "shop"}))).await.unwrap();
    assert_eq!((pulls.len(), &*pulls[59].branch, &*pulls[59].author), (60, "fix", "dev"));
    let all = bitbucket::repositories(&service, "acme").await.unwrap();
    let answer = scan(
        Provider::Bitbucket,
        &service,
        all,
        json!([{"pathsExist": ["k8s/base"], "pathsDoNotExist": ["off"]}]),
        false,
    )
    .await;
    assert_eq!([column(&answer, "url"), column(&answer, "sha")], [json!(["git@host:shop"]), json!(["abc"])]);
}

/// <https://developer.atlassian.com/server/bitbucket/rest/v906/intro/#paged-apis>
#[tokio::test]
async fn bitbucket_server_is_paged_by_where_it_says_that_the_next_page_starts() {
    let head = |name| json!({"displayId": name, "latestCommit": "abc"});
    let repo = |id, slug| json!({"id": id, "name": slug, "slug": slug, "project": {"key": "OPS"}, "links": {"clone": [{"name": "http", "href": "https://host/shop"}]}});
    let server = serve(move |request| match request.path.trim_start_matches("/rest/api/1.0/projects/OPS/repos") {
        "/shop/pull-requests" => {
            let start: u64 = query(request, "start").map_or(0, |start| start.parse().unwrap());
            let pull = json!({"id": start + 1, "title": "t", "fromRef": head("fix"), "toRef": head("main"), "author": {"user": {"name": "dev"}}});
            found(json!({"values": [pull], "isLastPage": start > 0, "nextPageStart": 7}))
        }
        "" => found(json!({"values": [repo(1, "shop"), repo(2, "empty")], "isLastPage": true})),
        "/shop/branches/default" => found(head("main")),
        "/shop/branches" => found(json!({"values": [head("main"), head("fix")], "isLastPage": true})),
        "/empty/branches/default" => JsonReply::new(204, Value::Null),
        "/shop/browse/k8s" if query(request, "at").unwrap() == "fix" => found(json!({"type": "DIRECTORY"})),
        _ => not_found(),
    });
    let web = Web::default();
    let service = web.service(bitbucket_server::base(&server.url()).unwrap(), None, &Tls::default()).unwrap();
    let pulls =
        bitbucket_server::pull_requests(&service, &typed(json!({"project": "OPS", "repo": "shop"}))).await.unwrap();
    assert_eq!(pulls.iter().map(|pull| pull.number).collect::<Vec<_>>(), [1, 8]);
    let all = bitbucket_server::repositories(&service, "OPS").await.unwrap();
    let answer = scan(Provider::BitbucketServer, &service, all, json!([{"pathsExist": ["k8s"]}]), true).await;
    assert_eq!([column(&answer, "url"), column(&answer, "branch")], [json!(["https://host/shop"]), json!(["fix"])]);
}

/// <https://learn.microsoft.com/rest/api/azure/devops/git/pull-requests/get-pull-requests>
#[tokio::test]
async fn azure_devops_is_paged_by_skipping_and_its_page_to_sign_in_is_no_empty_list() {
    let pull = |id: usize| {
        json!({
            "pullRequestId": id, "title": "t", "sourceRefName": "refs/heads/fix/a", "targetRefName": "refs/heads/main",
            "lastMergeSourceCommit": {"commitId": "abc"}, "createdBy": {"uniqueName": "dev@shop.example"},
            "labels": id.is_multiple_of(2).then(|| json!([{"name": "preview"}])),
        })
    };
    let server = serve(move |request| match request.path.trim_start_matches("/acme/ops/_apis/git/repositories") {
        _ if !request.headers.contains_key("authorization") => JsonReply::new(203, json!("Sign in")),
        "/shop/pullrequests" => {
            let skipped = query(request, "$skip").map_or(0, |count| count.parse().unwrap());
            found(json!({"value": (0..150).skip(skipped).take(100).map(pull).collect::<Value>()}))
        }
        "" => found(json!({"value": [
            {"id": "a1", "name": "shop", "defaultBranch": "refs/heads/main", "remoteUrl": "https://host/shop"},
            {"id": "a2", "name": "off", "defaultBranch": "refs/heads/main", "isDisabled": true},
        ]})),
        "/a1/stats/branches" => found(json!({"name": "main", "commit": {"commitId": "abc"}})),
        "/a1/items" if query(request, "path").unwrap() == "k8s" => found(json!({"isFolder": true})),
        _ => not_found(),
    });
    let web = Web::default();
    let service =
        |credential| web.service(azure_devops::base(&server.url()).unwrap(), credential, &Tls::default()).unwrap();
    let settings = typed(json!({"organization": "acme", "project": "ops", "repo": "shop", "labels": ["preview"]}));
    assert!(azure_devops::pull_requests(&service(None), &settings).await.is_err());
    let service = service(Some(azure_devops::credential(TOKEN.into())));
    let pulls = azure_devops::pull_requests(&service, &settings).await.unwrap();
    assert_eq!((pulls.len(), &*pulls[0].branch, &*pulls[0].author), (75, "fix/a", "dev"));
    let all = azure_devops::repositories(&service, &typed(json!({"organization": "acme", "teamProject": "ops"})))
        .await
        .unwrap();
    let answer = scan(Provider::AzureDevOps, &service, all, json!([{"pathsExist": ["k8s"]}]), false).await;
    assert_eq!((column(&answer, "url"), answer.gap), (json!(["https://host/shop"]), None));
}
