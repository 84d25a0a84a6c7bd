//! Revisions, outages, submodules and LFS.

use serde_json::json;
use windlass_source::{Freshness, RenderRequest};

use crate::support::web::Reply;
use crate::support::*;

#[tokio::test]
async fn a_revision_may_be_head_a_branch_a_tag_a_commit_a_range_or_any_ref() {
    let lab = Lab::new();
    let git = |arguments: &str| lab.repo.git(&arguments.split(' ').collect::<Vec<_>>()).unwrap();
    let first = lab.repo.write("app/a.yaml", config_map("a")).commit();
    git("tag --annotate --message=one v1.0.0");
    git("branch release/old");
    let second = lab.repo.commit();
    git("tag v1.10.0");
    let head = lab.repo.commit();
    git("tag v2.0.0");
    let [pull, loose] = ["pull", "loose"].map(|message| git(&format!("commit-tree -m {message} HEAD^{{tree}}")));
    git(&format!("update-ref refs/pull/7/head {pull}"));
    for (revision, commit) in [
        ("", &head),
        ("HEAD", &head),
        (" main ", &head),
        ("refs/heads/main", &head),
        ("release/old", &first),
        ("v1.0.0", &first),
        ("refs/tags/v1.10.0", &second),
        ("1.*", &second),
        (">=1.0.0 <1.5", &first),
        (&second, &second),
        (&second[..8], &second),
        ("refs/pull/7/head", &pull),
        (&loose, &loose),
    ] {
        assert_eq!(lab.render(json!({"targetRevision": revision})).await.revisions, [commit.as_str()], "{revision}");
    }
    for revision in ["no-such", "feature/no-such", "3.*", "--upload-pack=x", "main:refs/heads/x", &"1".repeat(40)] {
        lab.refuses(json!({"targetRevision": revision}), &format!("no revision '{revision}'")).await;
    }
}

#[tokio::test]
async fn force_pushes_and_deleted_branches_are_followed_and_head_may_be_missing() {
    let lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.render(json!({"targetRevision": "main"})).await;
    lab.repo.write("app/a.yaml", config_map("b")).git(&["commit", "--all", "--amend", "--message=Rewrite"]).unwrap();
    assert_eq!(lab.names(json!({"targetRevision": "main"})).await, ["b"]);

    lab.repo.git(&["branch", "--move", "main/next"]).unwrap();
    lab.repo.git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]).unwrap();
    assert_eq!(lab.names(json!({"targetRevision": "main/next"})).await, ["b"]);
    lab.refuses(json!({"targetRevision": "main"}), "no revision 'main'").await;
    lab.refuses(json!({}), "no revision 'HEAD'").await;
}

#[tokio::test]
async fn in_an_outage_a_fresh_render_fails_and_a_cached_or_pinned_one_does_not() {
    let lab = Lab::new();
    let first = lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.render(json!({})).await;
    lab.web.intercept(|_| Some(Reply::new(503, &[], "")));
    let second = lab.repo.commit();

    let failing = lab.request(json!({}));
    assert!(lab.send(&failing).await.unwrap_err().contains("503"));
    assert!(lab.send(&failing).await.is_err());
    assert_eq!(lab.web.count("/info/refs"), 5, "a failure is shared too, with its three retries");
    assert_eq!((lab.metric("argocd_git_fetch_fail_total"), lab.metric("windlass_repository_connected")), (1, 0));
    assert!(lab.connection_state(&lab.url("shop.git")).await.message.contains("503"));
    let cached = RenderRequest { freshness: Freshness::Cached, ..lab.request(json!({})) };
    let pinned = RenderRequest { revisions: vec![first.clone()], ..lab.request(json!({})) };
    for request in [&cached, &pinned] {
        assert_eq!(lab.send(request).await.unwrap().revisions, [first.as_str()]);
    }

    lab.web.intercept(|_| None);
    assert_eq!(
        lab.send(&RenderRequest { revisions: vec![second.clone()], ..cached }).await.unwrap().revisions,
        [second]
    );
    assert!(lab.connection_state(&lab.url("shop.git")).await.successful);
}

#[tokio::test]
async fn a_cached_render_fetches_only_for_a_revision_that_it_lacks() {
    let lab = Lab::new();
    let first = lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.render(json!({})).await;
    let second = lab.repo.commit();
    lab.repo.git(&["branch", "feature/new"]).unwrap();
    // A caller of the repo role can't tell that `main` has moved forward and not back, except by a fetch.
    let last = if lab.is_through_repo_role() { 3 } else { 2 };
    for (revision, commit, fetches) in [("main", &first, 1), ("feature/new", &second, 2), ("main", &second, last)] {
        let request =
            RenderRequest { freshness: Freshness::Cached, ..lab.request(json!({"targetRevision": revision})) };
        assert_eq!(lab.send(&request).await.unwrap().revisions, [commit.as_str()]);
        assert_eq!(lab.web.count("/info/refs"), fetches);
    }
}

#[tokio::test]
async fn a_shallow_mirror_still_finds_an_old_commit() {
    let mut lab = Lab::new();
    let first = lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.repo.write("app/a.yaml", config_map("b")).commit();
    lab.set_secret("repository", &[("url", &lab.url("shop.git")), ("depth", "1")]);
    assert_eq!(lab.names(json!({})).await, ["b"]);
    assert_eq!(lab.names(json!({"targetRevision": first})).await, ["a"]);
}

#[tokio::test]
async fn a_submodule_is_read_at_its_pinned_commit_and_fetched_only_when_it_is_entered() {
    let lab = Lab::new();
    let library = lab.another_repo("library.git");
    let pinned = library.write("b.yaml", config_map("pinned")).commit();
    let later = library.write("b.yaml", config_map("later")).commit();
    commit_submodule(lab.repo.write("app/a.yaml", config_map("a")), "app/library", "../library.git", &pinned);
    assert_eq!(lab.names(json!({})).await, ["a"]);
    assert_eq!(lab.web.count("library.git/info/refs"), 0);
    assert_eq!(lab.names(json!({"directory": {"recurse": true}})).await, ["a", "pinned"]);
    commit_submodule(&lab.repo, "app/library", "../library.git", &later);
    assert_eq!(lab.names(json!({"path": "app/library"})).await, ["later"]);
    assert_eq!(lab.web.count("library.git/info/refs"), 1);

    commit_submodule(&lab.repo, "app/library", "../gone.git", &later);
    lab.refuses(json!({"directory": {"recurse": true}}), "gone.git").await;
}

#[tokio::test]
async fn a_file_in_lfs_is_downloaded_where_the_secret_enables_that() {
    let mut lab = Lab::new();
    let contents = config_map("large");
    let (oid, size) = (sha256(contents.as_bytes()), contents.len());
    lab.repo
        .write("app/a.yaml", format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"))
        .commit();
    lab.refuses(json!({}), "LFS").await;

    lab.directory.write("object", &contents).unwrap();
    let batch = json!({"objects": [{"oid": oid, "size": size, "actions": {"download": {"href": lab.url("object")}}}]});
    lab.web.intercept(move |request| {
        let answer = || Reply::new(200, &[("Content-Type", "application/vnd.git-lfs+json")], batch.to_string());
        web::challenge(request, &basic("ann", "hunter2"))
            .or_else(|| request.path.ends_with("/info/lfs/objects/batch").then(answer))
    });
    let url = lab.url("shop.git");
    lab.set_secret("repository", &[("url", &url), ("enableLfs", "true"), ("username", "ann"), ("password", "hunter2")]);
    assert_eq!(lab.names(json!({})).await, ["large"]);
}

#[tokio::test]
async fn a_git_tree_lists_and_reads_from_the_fetch_that_renders_use() {
    let lab = Lab::new();
    symlink(&lab.repo, "link.json", "app/x/b.json");
    symlink(&lab.repo, "out.json", "../outside");
    let commit = lab.repo.write("app/a.yaml", config_map("a")).write("app/x/b.json", "{}").commit();
    let request = lab.request(json!({}));
    lab.send(&request).await.unwrap();
    let tree = lab.sources.git_tree(&lab.url("shop.git"), "main", "default", request.freshness).await.unwrap();
    assert_eq!((tree.revision(), lab.web.count("/info/refs")), (commit.as_str(), 1));
    assert_eq!(tree.directories().await.unwrap(), ["app", "app/x"]);
    assert_eq!(tree.files().await.unwrap(), ["app/a.yaml", "app/x/b.json", "link.json"]);
    assert_eq!(tree.read("link.json").await.unwrap(), b"{}");
    assert!(tree.read("out.json").await.is_err());
}

#[tokio::test]
async fn the_packs_of_many_fetches_are_merged() {
    let lab = Lab::new();
    for number in 0..55 {
        lab.repo.write("app/a.yaml", config_map(&format!("a{number}"))).commit();
        assert_eq!(lab.names(json!({})).await, [format!("a{number}")]);
    }
    let mirror = std::fs::read_dir(lab.directory.join("data/git")).unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_dir(mirror.join("objects/pack")).unwrap().count() < 50);
}
