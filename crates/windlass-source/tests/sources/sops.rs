//! Files that the real `sops` has encrypted.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use windlass_api::names::label::WINDLASS_SECRET_TYPE;
use windlass_core::secret::SettingsSecret;
use windlass_source::{RenderRequest, Upload, Uploader};

use crate::support::gpg::Gpg;
use crate::support::web::{Reply, Web};
use crate::support::{Lab, config_map, data, objects, project, run, tar_gz, values, write_chart};

const HUSH: &str = "correct-horse-battery";

fn add_key(lab: &mut Lab, entries: &[(&str, &str)]) {
    let mut secret = SettingsSecret::default();
    secret.metadata.name = format!("key-{}", lab.settings.secrets.len());
    secret.metadata.labels.insert(WINDLASS_SECRET_TYPE.into(), "sops-key".into());
    secret.data = [("projects", "other, def*")]
        .iter()
        .chain(entries)
        .map(|(key, value)| (key.to_string(), (*value).into()))
        .collect();
    lab.settings.secrets.push(secret);
    assert!(lab.sources.configure(lab.settings.clone()));
}

/// Returns the option that encrypts for it.
fn add_age_key(lab: &mut Lab) -> String {
    let identity = String::from_utf8(run(lab.directory.path(), "age-keygen", &[])).unwrap();
    add_key(lab, &[("keys.agekey", &format!("\u{feff}{}", identity.replace('\n', "\r\n")))]);
    format!("--age={}", identity.split_whitespace().find(|word| word.starts_with("age1")).unwrap())
}

fn encrypt(lab: &Lab, options: &[&str], file: &str, content: impl AsRef<[u8]>) {
    lab.repo.write(file, content);
    let mut sops = Command::new("sops");
    sops.current_dir(lab.repo.path()).args(["encrypt", "--in-place"]).args(options).arg(file);
    let output = sops.env("GNUPGHOME", lab.directory.join("gpg")).env("VAULT_TOKEN", "theirs").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn secret(name: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  # a note\n  password: {HUSH}\n")
}

fn find(objects: &[Value], prefix: &str) -> Value {
    objects
        .iter()
        .find(|object| object["metadata"]["name"].as_str().unwrap().starts_with(prefix))
        .expect(prefix)
        .clone()
}

#[tokio::test]
async fn a_directory_is_decrypted_for_the_projects_of_a_key_alone() {
    let mut lab = Lab::new();
    let age = add_age_key(&mut lab);
    encrypt(&lab, &[&age], "app/whole.yaml", format!("{}---\n{}", secret("a"), secret("b")));
    let json =
        json!({"kind": "Secret", "apiVersion": "v1", "metadata": {"name": "c"}, "stringData": {"password": HUSH}});
    encrypt(&lab, &[&age, "--encrypted-regex=^stringData$"], "app/z.json", json.to_string());
    encrypt(&lab, &[&age], "app/values.yaml", "password: no manifest");
    let saved = std::fs::read_to_string(lab.repo.path().join("app/whole.yaml")).unwrap();
    lab.repo.write("app/whole.yaml", format!("\u{feff}---\r\n{}", saved.replace('\n', "\r\n"))).commit();
    let found = objects(&lab.render(json!({})).await);
    assert_eq!(found.iter().filter(|object| object["stringData"]["password"] == HUSH).count(), 3);

    let refusal =
        lab.send(&RenderRequest { project: project("stranger", &["*"]), ..lab.request(json!({})) }).await.unwrap_err();
    assert!(refusal.contains("app/whole.yaml") && refusal.contains(&age[6..]), "{refusal}");
    lab.repo.write("app/whole.yaml", format!("extra_unencrypted: text\n{saved}")).commit();
    lab.refuses(json!({}), "changed after it was encrypted").await;
}

#[tokio::test]
async fn an_uploaded_file_is_not_decrypted_even_where_its_render_is_cached() {
    let mut lab = Lab::new();
    let age = add_age_key(&mut lab);
    encrypt(&lab, &[&age], "app/a.yaml", secret("a"));
    lab.repo.commit();
    lab.render(json!({})).await;
    let archive = tar_gz(&[("app/a.yaml", &std::fs::read_to_string(lab.repo.path().join("app/a.yaml")).unwrap())]);
    let refusal =
        lab.sources.render_upload(lab.request(json!({})), Upload { archive, uploader: Uploader::Editor }).await;
    assert!(refusal.unwrap_err().to_string().contains("nothing is decrypted"));
}

#[tokio::test]
async fn a_new_key_renders_no_other_chart_anew_and_a_removed_one_opens_no_cache() {
    let mut lab = Lab::new();
    write_chart(&lab.repo, "app", "web", "");
    lab.repo.commit();
    lab.render(json!({})).await;
    let age = add_age_key(&mut lab);
    encrypt(&lab, &[&age], "secrets.yaml", format!("password: {HUSH}"));
    lab.repo.commit();
    lab.render(json!({})).await;
    assert_eq!(lab.renders(), 1);
    let source = |file: &str| json!({"helm": {"valueFiles": [file, "secrets://?absent.yaml"]}});
    for file in ["../secrets.yaml", "secrets:///secrets.yaml", "secrets+age-import:///keys/a.txt?../secrets.yaml"] {
        assert_eq!(values(&lab.render(source(file)).await, "web"), json!({"password": HUSH}));
    }
    assert_eq!(lab.renders(), 2);
    lab.settings.secrets.clear();
    lab.sources.configure(lab.settings.clone());
    lab.refuses(source("../secrets.yaml"), "secrets.yaml is encrypted").await;
}

#[tokio::test]
async fn what_a_chart_makes_of_a_value_is_traced_and_its_errors_are_masked() {
    let mut lab = Lab::new();
    let age = add_age_key(&mut lab);
    write_chart(&lab.repo, "app", "web", "");
    let made =
        r#"{loud: {{ upper .Values.password }}, login: {{ print "a:" .Values.password | b64enc }}, plain: shown}"#;
    let template = format!(
        "{{{{ if .Values.fail }}}}{{{{ fail .Values.password }}}}{{{{ end }}}}{{apiVersion: v1, kind: ConfigMap, metadata: {{name: made}}, data: {made}}}"
    );
    lab.repo.write("app/templates/out.yaml", format!("---\n{template}"));
    encrypt(&lab, &[&age], "app/secrets.yaml", format!("password: {HUSH}"));
    lab.repo.commit();
    let rendered = lab.render(json!({"helm": {"valueFiles": ["secrets.yaml"]}})).await;
    assert_eq!(data(&rendered, "made")["loud"], HUSH.to_uppercase());
    let mut object = rendered.manifests[0].object();
    rendered.manifests[0].decrypted.masker().objects(None, [&mut object]);
    assert_eq!(object["data"].to_string().replace('+', ""), r#"{"login":"","loud":"","plain":"shown"}"#);
    let failing = json!({"helm": {"valueFiles": ["secrets.yaml"], "values": "fail: true"}});
    assert!(!lab.refuses(failing, "++++").await.contains(HUSH));

    // Either chart tells the real value from its stand-in, so that the second render has nothing to compare with.
    let object = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: made}}, data: {made}}}");
    for (otherwise, warnings) in [("{{ fail \"wrong\" }}", 1), ("", 0)] {
        let template =
            format!("---\n{{{{ if eq .Values.password {HUSH:?} }}}}{object}{{{{ else }}}}{otherwise}{{{{ end }}}}");
        lab.repo.write("app/templates/out.yaml", template).commit();
        let rendered = lab.render(json!({"helm": {"valueFiles": ["secrets.yaml"]}})).await;
        let mut object = rendered.manifests[0].object();
        rendered.manifests[0].decrypted.masker().objects(None, [&mut object]);
        assert_eq!(object["data"].to_string().replace('+', ""), r#"{"login":"","loud":"","plain":""}"#);
        assert_eq!(rendered.warnings.len(), warnings);
    }
}

#[tokio::test]
async fn kustomize_gets_resources_patches_and_what_ksops_would_generate() {
    let mut lab = Lab::new();
    let age = add_age_key(&mut lab);
    let annotated = |name: &str, annotation: &str| {
        secret(name)
            .replace("metadata:\n", &format!("metadata:\n  annotations: {{kustomize.config.k8s.io/{annotation}}}\n"))
    };
    for (file, content) in [
        ("resource.yaml", secret("resource")),
        ("patch.yaml", config_map("patched").replace("value", HUSH)),
        ("listed.yaml", secret("listed")),
        ("hashed.yaml", annotated("hashed", "needs-hash: 'true'")),
        ("merged.yaml", annotated("merged", "behavior: merge")),
        ("a.env", "# note\nONE=1\nTWO=\"two words\"\n".into()),
        ("a.ini", "[db]\nuser = app\n".into()),
        ("token", HUSH.into()),
    ] {
        encrypt(&lab, &[&age], &format!("app/{file}"), content);
    }
    let from = json!({"metadata": {"name": "from"}, "type": "Opaque", "files": ["a.ini", "key=token"], "binaryFiles": ["token"], "envs": ["a.env"]});
    let ksops = json!({"apiVersion": "viaduct.ai/v1", "kind": "ksops", "metadata": {"name": "a"}, "files": ["listed.yaml", "hashed.yaml", "merged.yaml"], "secretFrom": [from]});
    let kustomization = json!({
        "resources": ["resource.yaml", "plain.yaml"],
        "patches": [{"path": "patch.yaml"}],
        "secretGenerator": [{"name": "merged", "literals": ["user=app"]}],
        "generators": ["ksops.yaml"],
    });
    lab.repo.write("app/plain.yaml", config_map("patched")).write("app/ksops.yaml", ksops.to_string());
    lab.repo.write("app/kustomization.yaml", kustomization.to_string()).commit();
    let rendered = lab.render(json!({})).await;
    let (found, encoded) = (objects(&rendered), BASE64_STANDARD.encode(HUSH));
    for name in ["resource", "listed", "hashed-"] {
        assert_eq!(
            (&find(&found, name)["stringData"]["password"], &find(&found, name)["metadata"]["annotations"]),
            (&json!(HUSH), &Value::Null)
        );
    }
    assert_eq!(find(&found, "merged")["data"], json!({"user": "YXBw", "password": encoded}));
    assert_eq!(
        find(&found, "from")["stringData"],
        json!({"ONE": "1", "TWO": "two words", "a.ini": "[db]\nuser = app\n", "key": HUSH})
    );
    assert_eq!(find(&found, "from")["data"], json!({"token": encoded}));
    assert_eq!(data(&rendered, "patched")["key"], HUSH);
    assert_eq!(rendered.manifests.iter().filter(|manifest| !manifest.decrypted.is_empty()).count(), 1);
}

#[tokio::test]
async fn a_pgp_key_needs_no_gpg() {
    let (mut lab, gpg) = (Lab::new(), Gpg::new());
    let key = gpg.key("deploy", "rsa2048", "encrypt");
    std::os::unix::fs::symlink(gpg.0.path(), lab.directory.join("gpg")).unwrap();
    encrypt(&lab, &[&format!("--pgp={key}")], "app/a.yaml", secret("a"));
    lab.repo.commit();
    add_key(&mut lab, &[("public.asc", &gpg.run(&["--armor", "--export"]))]);
    lab.refuses(json!({}), "--export-secret-keys").await;
    add_key(&mut lab, &[("deploy.asc", &gpg.run(&["--armor", "--export-secret-keys"]))]);
    assert_eq!(objects(&lab.render(json!({})).await)[0]["stringData"]["password"], HUSH);
}

/// The transit engine of <https://developer.hashicorp.com/vault/api-docs/secret/transit>, with no cipher.
fn vault(lab: &Lab, token: &'static str) -> Web {
    let web = Web::start(lab.directory.path());
    web.intercept(move |request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let answer = |data: Value| Reply::ok(json!({"data": data}).to_string());
        Some(match (request.header("x-vault-token") == token, request.path.as_str()) {
            (true, "/v1/transit/encrypt/shop") => {
                answer(json!({"ciphertext": format!("vault:v1:{}", body["plaintext"].as_str().unwrap())}))
            }
            (true, "/v1/transit/decrypt/shop") => {
                answer(json!({"plaintext": body["ciphertext"].as_str().unwrap()[9..]}))
            }
            _ => Reply::new(403, &[], r#"{"errors": ["permission denied"]}"#),
        })
    });
    web
}

#[tokio::test]
async fn vault_is_asked_at_the_secrets_address_and_never_at_the_files() {
    let mut lab = Lab::new();
    let (named, own) = (vault(&lab, "theirs"), vault(&lab, "ours"));
    encrypt(&lab, &[&format!("--hc-vault-transit={}/v1/transit/keys/shop", named.url)], "app/a.yaml", secret("a"));
    lab.repo.commit();
    add_age_key(&mut lab);
    lab.refuses(json!({}), "hc_vault shop").await;
    add_key(&mut lab, &[("VAULT_ADDR", &own.url), ("VAULT_TOKEN", "expired")]);
    lab.refuses(json!({}), "permission denied").await;
    add_key(&mut lab, &[("VAULT_ADDR", &own.url), ("VAULT_TOKEN", "ours\n")]);
    assert_eq!(objects(&lab.render(json!({})).await)[0]["stringData"]["password"], HUSH);
    assert_eq!(named.requests().len(), 1);
}

#[tokio::test]
async fn aws_is_asked_with_the_secrets_credentials() {
    let mut lab = Lab::new();
    // <https://docs.aws.amazon.com/kms/latest/APIReference/API_Decrypt.html>, with no cipher.
    let kms = Web::start(lab.directory.path());
    kms.intercept(|request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        Some(Reply::ok(json!({"CiphertextBlob": body["Plaintext"], "Plaintext": body["CiphertextBlob"]}).to_string()))
    });
    let login =
        [("AWS_ENDPOINT_URL", kms.url.as_str()), ("AWS_ACCESS_KEY_ID", "OURS"), ("AWS_SECRET_ACCESS_KEY", "hush")];
    lab.repo.write("app/a.yaml", secret("a"));
    let arguments = ["encrypt", "--in-place", "--kms=arn:aws:kms:eu-west-1:1:key/a", "app/a.yaml"];
    assert!(Command::new("sops").current_dir(lab.repo.path()).args(arguments).envs(login).status().unwrap().success());
    lab.repo.commit();
    add_key(&mut lab, &login);
    assert_eq!(objects(&lab.render(json!({})).await)[0]["stringData"]["password"], HUSH);
    assert!(kms.requests()[1].header("authorization").contains("Credential=OURS/"));
}
