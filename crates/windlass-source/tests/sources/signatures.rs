//! Commits and tags that the real `gpg` has signed.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use windlass_source::{Freshness, RenderRequest};

use crate::support::gpg::Gpg;
use crate::support::{Lab, config_map};

struct Signing {
    lab: Lab,
    gpg: Gpg,
    listed: String,
}

impl Signing {
    fn new() -> Self {
        let gpg = Gpg::new();
        let listed = gpg.key("trusted", "ed25519", "sign");
        let mut signing = Self { lab: Lab::new(), gpg, listed: listed.clone() };
        signing.lab.repo.write("app/a.yaml", config_map("a"));
        signing.register(&listed);
        signing
    }

    fn register(&mut self, key: &str) {
        self.lab
            .settings
            .gpg_keys
            .insert(key[24..].into(), self.gpg.run(&["--armor", "--export", key]).replace('\n', "\r\n"));
        self.lab.sources.configure(self.lab.settings.clone());
    }

    /// The files stay the same, so every render after the first is in the cache.
    fn commit(&self, key: Option<&str>) -> String {
        let commit = self.lab.repo.commit();
        let Some(key) = key else { return commit };
        self.gpg
            .git(&self.lab.repo, &["commit", "--amend", "--allow-empty", "--no-edit", &format!("--gpg-sign={key}!")]);
        self.lab.repo.git(&["rev-parse", "HEAD"]).unwrap().trim().into()
    }

    /// The refusal, or nothing.
    async fn verdict(&self, sources: Value, revisions: &[&str]) -> String {
        let spec = json!({"sourceRepos": ["*"], "signatureKeys": [{"keyID": self.listed[24..].to_lowercase()}]});
        let project = Arc::new(serde_json::from_value(json!({"metadata": {"name": "signed"}, "spec": spec})).unwrap());
        let revisions = revisions.iter().map(ToString::to_string).collect();
        self.lab
            .send(&RenderRequest { project, revisions, ..self.lab.request(sources) })
            .await
            .err()
            .unwrap_or_default()
    }

    async fn expect(&self, revision: &str, words: &str) {
        let verdict = self.verdict(json!({}), &[revision]).await;
        assert!(
            verdict.contains(words) && verdict.is_empty() == words.is_empty(),
            "{revision}: '{verdict}', not '{words}'"
        );
    }
}

#[tokio::test]
async fn only_a_listed_key_counts_whatever_is_cached() {
    let mut signing = Signing::new();
    let stranger = signing.gpg.key("stranger", "rsa2048", "sign");
    let signed = signing.commit(Some(&signing.listed));
    signing.expect("main", "").await;
    let unsigned = signing.commit(None);
    signing.expect("main", &format!("{} of {} is not signed", &unsigned[..7], signing.lab.url("shop.git"))).await;
    signing.commit(Some(&stranger));
    signing.expect("main", "not in argocd-gpg-keys-cm").await;
    signing.register(&stranger);
    signing.expect("main", "does not list").await;
    signing.expect(&signed, "").await;

    let values_only = json!({"repoURL": signing.lab.url("shop.git"), "ref": "values"});
    assert!(signing.verdict(json!([{}, values_only]), &[&signed, &unsigned]).await.contains("source 2 of 2"));
    let chart = json!({"repoURL": signing.lab.publish("db", &["1.0.0"]), "chart": "db", "targetRevision": "1.0.0"});
    assert!(signing.verdict(chart, &[]).await.contains("not from Git"));
    let (url, keys) = (signing.lab.url("shop.git"), vec![signing.listed.clone()]);
    let tree = |revision| {
        signing.lab.sources.signed_git_tree(&url, revision, "signed", keys.clone(), Freshness::Since(Instant::now()))
    };
    assert!(tree(&signed).await.is_ok() && tree(&unsigned).await.is_err());

    // The signature of one commit, on another.
    let forged = signing.lab.repo.git(&["cat-file", "commit", &signed]).unwrap() + "forged\n";
    let file = signing.lab.directory.write("forged", forged).unwrap();
    let forged = signing.lab.repo.git(&["hash-object", "-w", "-t", "commit", file.to_str().unwrap()]).unwrap();
    signing.lab.repo.git(&["branch", "forged", forged.trim()]).unwrap();
    signing.expect("forged", "is wrong").await;
}

#[tokio::test]
async fn an_annotated_tag_answers_for_itself_and_for_the_commit_that_a_sync_names() {
    let mut signing = Signing::new();
    let tag =
        |signing: &Signing, arguments: &[&str]| signing.gpg.git(&signing.lab.repo, &[&["tag"], arguments].concat());
    let commit = signing.commit(None);
    tag(&signing, &["--local-user", &signing.listed, "--message=release", "v1.0.0"]);
    tag(&signing, &["light"]);
    for (revision, words) in [("v1.0.0", ""), ("1.x", ""), ("main", "not signed"), ("light", "not signed")] {
        signing.expect(revision, words).await;
    }
    signing.lab.restart();
    signing.expect(&commit, "").await;
    signing.commit(Some(&signing.listed));
    tag(&signing, &["--annotate", "--message=release", "v2.0.0"]);
    signing.expect("v2.0.0", "the tag v2.0.0").await;
}

#[tokio::test]
async fn a_subkey_signs_for_its_key_until_either_expires_or_is_revoked() {
    let mut signing = Signing::new();
    let primary = signing.listed.clone();
    signing.gpg.run(&["--faked-system-time=20200102T000000", "--quick-add-key", &primary, "ed25519", "sign", "never"]);
    let subkey = signing.gpg.fingerprints("trusted").remove(1);
    let (by_primary, by_subkey) = (signing.commit(Some(&primary)), signing.commit(Some(&subkey)));
    signing.register(&primary);
    signing.expect(&by_subkey, "").await;

    let revocation = signing.gpg.0.write("commands", "key 1\nrevkey\ny\n0\n\ny\nsave\n").unwrap();
    let own = std::fs::read_to_string(signing.gpg.0.join(format!("openpgp-revocs.d/{primary}.rev"))).unwrap();
    let own = signing.gpg.0.write("revocation", own.replace(":-----", "-----")).unwrap();
    for (arguments, of_primary, of_subkey) in [
        (vec!["--faked-system-time=20200201T000000", "--quick-set-expire", &primary, "1d", &subkey], "", "expired"),
        (vec!["--faked-system-time=20200301T000000", "--quick-set-expire", &primary, "never", &subkey], "", ""),
        (vec!["--faked-system-time=20200401T000000", "--quick-set-expire", &primary, "1d"], "expired", "expired"),
        (vec!["--faked-system-time=20200501T000000", "--quick-set-expire", &primary, "never"], "", ""),
        (vec!["--command-file", revocation.to_str().unwrap(), "--edit-key", &primary], "", "revoked"),
        (vec!["--import", own.to_str().unwrap()], "revoked", "revoked"),
    ] {
        signing.gpg.run(&arguments);
        signing.register(&primary);
        signing.expect(&by_primary, of_primary).await;
        signing.expect(&by_subkey, of_subkey).await;
    }
}
