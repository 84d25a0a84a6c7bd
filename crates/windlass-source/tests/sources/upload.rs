//! Files that a client sends, in this process and in the repo role.

use serde_json::{Value, json};
use windlass_core::settings::parameters::SourceParameters;
use windlass_source::{RenderRequest, Upload, Uploader};

use crate::support::role::{Replica, caller};
use crate::support::*;

async fn names(lab: &Lab, request: RenderRequest, files: &[(&str, &str)], uploader: Uploader) -> Result<Value, String> {
    let rendered = lab.sources.render_upload(request, Upload { archive: tar_gz(files), uploader }).await;
    let objects = objects(&rendered.map_err(|error| error.to_string())?);
    Ok(objects.iter().map(|object| object["metadata"]["name"].clone()).collect())
}

#[tokio::test]
async fn an_upload_gets_credentials_and_plugins_only_from_an_editor() {
    let (replica, mut lab) = (Replica::start(), Lab::new());
    lab.repo
        .write("base/kustomization.yaml", "resources: [a.yaml]")
        .write("base/a.yaml", config_map("private"))
        .commit();
    lab.web.demand(basic("ann", "hunter2"));
    let (url, own) = (lab.url("shop.git"), config_map("own"));
    let kustomization = format!("resources: [own.yaml, '{url}//base']");
    let borrowing = [("app/kustomization.yaml", &*kustomization), ("app/own.yaml", &own)];
    for sources in [lab.sources.clone(), caller(&[&replica])] {
        lab.sources = sources;
        lab.set_secret("repository", &[("url", &url), ("username", "ann"), ("password", "hunter2")]);
        let request = || lab.request(json!({}));
        assert_eq!(names(&lab, request(), &borrowing[1..], Uploader::Reader).await, Ok(json!(["own"])));
        assert_eq!(names(&lab, request(), &borrowing, Uploader::Editor).await, Ok(json!(["own", "private"])));
        // What was fetched and rendered for the editor is in the caches by now.
        let refusal = names(&lab, request(), &borrowing, Uploader::Reader).await.unwrap_err();
        assert!(refusal.contains("could not fetch"), "{refusal}");
        assert!(lab.sources.connection_state(&lab.settings.secrets[0], false).await.unwrap().successful);

        let naming = [("app/.argocd-source.yaml", "plugin: {name: vault}")];
        let claimed = RenderRequest { discovered_plugins: vec![Some("vault".into())], ..request() };
        for (request, files) in [(request(), &naming[..]), (claimed, &borrowing[1..])] {
            assert!(names(&lab, request, files, Uploader::Reader).await.unwrap_err().contains("may update"));
        }
        assert!(names(&lab, request(), &naming, Uploader::Editor).await.unwrap_err().contains("can't be reached"));
    }
}

#[tokio::test]
async fn an_upload_stays_within_itself_and_its_limits_and_may_serve_a_chart_as_values() {
    let lab = Lab::new();
    let chart =
        json!({"repoURL": lab.publish("web", &["1.0.0"]), "chart": "web", "helm": {"valueFiles": ["$git/prod.yaml"]}});
    let request = lab.request(json!([chart, {"ref": "git", "path": ""}]));
    let upload = Upload { archive: tar_gz(&[("prod.yaml", "colour: red")]), uploader: Uploader::Reader };
    assert_eq!(values(&lab.sources.render_upload(request, upload).await.unwrap(), "web")["colour"], "red");

    let limits =
        SourceParameters { max_upload_bytes: Some(1000), max_unpacked_upload_bytes: Some(8000), ..Default::default() };
    lab.sources.restrict(limits);
    let (repetitive, varied): (_, String) = ("#".repeat(9000), (0..60).map(|byte| sha256(&[byte])).collect());
    for (file, words) in [
        (("../app/a.yaml", ""), "outside the archive"),
        (("app/a.yaml", "-> ../../a.yaml"), "outside the repository"),
        (("app/a.yaml", &repetitive), "limit of 8000 bytes"),
        (("app/a.yaml", &varied), "limit of 1000 bytes"),
    ] {
        let refusal = names(&lab, lab.request(json!({})), &[file], Uploader::Editor).await.unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
}
