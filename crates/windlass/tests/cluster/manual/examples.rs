//! A YAML block of the manual is whole manifests, or the chart's values under the comment `# values.yaml`, or says in
//! a first comment `# Part of …` that it is an excerpt.

use std::collections::BTreeMap;

use windlass_core::yaml;
use windlass_testbed::{Programs, Scratch};

use super::page::{self, Block};
use crate::harness::{HOME, Value, With, binary, json, objects, text};
use crate::install::release::{chart, helm, outcome};

const VALUES: &str = "# values.yaml";
const EXCERPT: &str = "# Part of ";

fn is_example(block: &Block) -> bool {
    block.language == "yaml" && !block.text.starts_with(EXCERPT)
}

fn examples() -> impl Iterator<Item = Block> {
    page::all().into_iter().flat_map(|page| page.blocks).filter(is_example)
}

/// Each with its place in the manual.
fn manifests() -> Vec<(String, Value)> {
    let mut manifests = Vec::new();
    for block in examples().filter(|block| !block.text.starts_with(VALUES)) {
        let documents = yaml::parse_documents(block.text.as_bytes());
        for document in documents.unwrap_or_else(|error| panic!("{}: {error}", block.place)) {
            assert!(document.value["kind"].is_string(), "{} is no whole manifest", block.place);
            manifests.push((block.place.clone(), document.value));
        }
    }
    manifests
}

/// What `windlass` prints if it fails.
fn complaint(arguments: &[&str]) -> Option<String> {
    let output = Programs::on_path().command(binary()).args(arguments).output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
fn assert_none(faults: impl Iterator<Item = String>) {
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_guide_has_a_whole_example() {
    let guides = page::all().into_iter().filter(|page| page.path.starts_with("docs/guides"));
    let without = guides.filter(|page| !page.blocks.iter().any(is_example));
    assert_none(without.map(|page| format!("{} has no whole example", page.path.display())));
}

#[test]
fn kubernetes_accepts_every_manifest_strictly() {
    let (kube, namespace) = (HOME.kube(), "manual-manifests");
    kube.create("", &objects::namespace(namespace));
    let refusal = |manifest: &Value| {
        let manifest = manifest.clone().with(json!({"metadata": {"namespace": namespace}}));
        let path = kube.path(text(&manifest["kind"]), namespace, "") + "?dryRun=All&fieldValidation=Strict";
        kube.request("POST", &path, Some(&manifest)).err()
    };
    let manifests = manifests();
    assert_none(manifests.iter().filter_map(|(place, manifest)| Some(format!("{place}: {}", refusal(manifest)?))));

    // That proves something only while the CRDs refuse a field that they lack.
    for kind in ["Application", "AppProject", "ApplicationSet", "ChangePolicy"] {
        let (_, manifest) = manifests.iter().find(|(_, manifest)| manifest["kind"] == kind).unwrap();
        assert!(refusal(&manifest.clone().with(json!({"spec": {"misspelt": true}}))).is_some(), "{kind}");
    }
}

#[test]
fn the_policies_compile_and_the_lists_generate_applications() {
    let directory = Scratch::new("manual").unwrap();
    let harmless = directory.write("harmless.json", objects::note("harmless", "1").to_string()).unwrap();
    assert_none(manifests().into_iter().filter_map(|(place, manifest)| {
        let file = directory.write("manifest.json", manifest.to_string()).unwrap();
        let file = file.to_str().unwrap();
        let complaint = match text(&manifest["kind"]) {
            "ChangePolicy" => complaint(&["policy", "test", file, harmless.to_str().unwrap()]),
            // The other generators would read clusters and hosts that do not exist.
            "ApplicationSet" if manifest["spec"]["generators"][0]["list"].is_object() => {
                complaint(&["appset", "generate", file, "--offline"])
            }
            _ => None,
        };
        Some(format!("{place}: {}", complaint?))
    }));
}

/// The API server takes any text in a ConfigMap. `migrate check` names each setting that Windlass cannot use.
#[test]
fn windlass_understands_every_setting() {
    let (kube, namespace) = (HOME.kube(), "manual-settings");
    kube.create("", &objects::namespace(namespace));
    let mut settings = BTreeMap::<String, Value>::new();
    for (_, manifest) in manifests() {
        let name = text(&manifest["metadata"]["name"]).to_owned();
        if name.starts_with("argocd-") {
            let merged = settings.entry(name).or_insert_with(|| json!({}));
            *merged = merged.take().with(manifest).with(json!({"metadata": {"namespace": namespace}}));
        }
    }
    for object in settings.values() {
        kube.create(namespace, object);
    }
    let kubeconfig = HOME.admin_kubeconfig();
    let check = ["migrate", "check", "--all", "--namespace", namespace, "--kubeconfig", kubeconfig.to_str().unwrap()];
    assert_none(complaint(&check).into_iter());
}

#[test]
fn the_chart_takes_all_values() {
    let directory = Scratch::new("manual").unwrap();
    assert_none(examples().filter(|block| block.text.starts_with(VALUES)).filter_map(|block| {
        let values = directory.write("values.yaml", &block.text).unwrap();
        let mut helm = helm(&directory);
        helm.args(["template", "windlass", "--namespace", "argocd", "--values"]).arg(values).arg(chart());
        Some(format!("{}: {}", block.place, outcome(&mut helm).err()?))
    }));
}
