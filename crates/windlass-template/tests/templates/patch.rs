//! In a `templatePatch`, a parameter stays text.

use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::{ApplicationSetSpec, ApplicationTemplate};
use windlass_core::applicationset::template::{Blueprint, Renderer};
use windlass_template::Engine;

fn patched(patch: &str, parameters: Value) -> Value {
    let spec = ApplicationSetSpec { template_patch: Some(patch.into()), ..Default::default() };
    let renderer = Renderer::Go(Arc::new(Engine::new(&[], crate::ambient()).unwrap()));
    let blueprint = Blueprint::new(&spec, &ApplicationTemplate::default());
    json!(blueprint.application(parameters.as_object().unwrap(), &renderer).unwrap())
}

#[test]
fn no_text_adds_a_field() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = [
        "a",
        "\"",
        "'",
        "\n",
        "\nspec:\n  revisionHistoryLimit: 1\n",
        ", b: c",
        "}",
        " #",
        ": ",
        "\\",
        "*a",
        "\u{e000}0\u{e001}",
    ];
    for _ in 0..300 {
        let text =
            "x".to_owned() + &(0..random.usize(1..5)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        for place in [
            "{{ .text }}",
            "\"{{ .text }}\"",
            "'{{ .text }}'",
            "{{ printf \"%s\" .text }}",
            "{{ .text | b64enc | b64dec }}",
            "{{ $copy := default \"a\" .text }}{{ $copy }}",
            "{{ list .text | join \",\" }}",
        ] {
            let application =
                patched(&format!("metadata:\n  annotations: {{note: {place} }}\n"), json!({"text": text}));
            assert_eq!(application["metadata"]["annotations"], json!({"note": text}), "{place}");
            assert_eq!(application["spec"], json!({"project": "default", "destination": {}}), "{place}");
        }
    }
}

#[test]
fn the_author_can_ask_for_structure() {
    let patch = r#"
spec:
  revisionHistoryLimit: {{ .keep }}
  syncPolicy:
    automated: {prune: {{ .prune }} }
    syncOptions: [{{ join ", " .options }}]
  source:
    path: {{ quote .odd }}
    helm:
      {{- $files := toJson .files }}
      valueFiles: {{ $files }}
      values: |
        {{- .text | nindent 8 }}
      valuesObject:
        {{- toYaml .object | nindent 8 }}
        {{ printf "%s: %s" "name" .name }}
"#;
    let parameters = json!({
        "keep": 3, "prune": "true", "options": ["A=b", "C=d"], "odd": "a: \"b\"", "files": ["a,b.yaml"],
        "text": "a: 1\nb: 2", "object": {"list": ["x: y"]}, "name": "shop",
    });
    let spec = &patched(patch, parameters)["spec"];
    assert_eq!(spec["revisionHistoryLimit"], 3);
    assert_eq!(spec["syncPolicy"], json!({"automated": {"prune": true}, "syncOptions": ["A=b", "C=d"]}));
    assert_eq!(spec["source"]["path"], "a: \"b\"");
    let helm = json!({"valueFiles": ["a,b.yaml"], "values": "a: 1\nb: 2\n", "valuesObject": {"list": ["x: y"], "name": "shop"}});
    assert_eq!(spec["source"]["helm"], helm);
}
