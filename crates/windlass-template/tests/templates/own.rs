//! Where Helm is no oracle: Argo CD's own functions and options.

use serde_json::json;
use windlass_template::{Engine, slug};

use crate::{render, render_with};

#[test]
fn names_are_made_of_any_text() {
    let parameters = json!({"branch": "Feature/Long_name-of a branch.v2"});
    for (template, expected) in [
        ("{{ normalize .branch }}", "feature-long-name-of-a-branch.v2"),
        ("{{ normalize \"_.é-a_\" }}", "a"),
        ("{{ slugify .branch }}", "feature-long-name-of-a-branch-v2"),
        ("{{ .branch | slugify 15 }}", "feature-long"),
        ("{{ .branch | slugify 17 }}", "feature-long-name"),
        ("{{ .branch | slugify 15 false }}", "feature-long-na"),
        ("{{ slugify 6 false \"a___bcdef\" }}", "a-bc"),
        ("{{ .branch | slugify 4 }}", "feat"),
    ] {
        assert_eq!(render(template, &parameters).unwrap(), expected, "{template}");
    }
    assert_eq!(slug("fix/Größe_&_don't", 50, true), "fix-grosse-and-dont");
}

#[test]
fn the_option_decides_what_a_missing_key_gives() {
    let parameters = json!({"metadata": {"labels": {"a": "b"}}, "none": null});
    let all = |template| ["invalid", "zero", "error"].map(|option| render_with(option, template, &parameters).ok());
    let text = |text: &str| Some(text.to_owned());
    assert_eq!(all("{{ .absent }}"), [text("<no value>"), text("<no value>"), None]);
    assert_eq!(all("{{ .absent.deeper }}"), [text("<no value>"), None, None]);
    assert_eq!(all("{{ .none.deeper }}"), [None, None, None]);
    assert_eq!(all("{{ .metadata.labels.absent }}"), [text("<no value>"), text(""), None]);
    assert_eq!(all("{{ index .metadata.labels \"absent\" | upper }}"), [text(""), text(""), text("")]);
    let error = render_with("error", "a\n{{ .region }}", &parameters).unwrap_err();
    assert_eq!(error, "line 2: map has no entry for key \"region\"");
    assert!(Engine::new(&["missingkey=eror".into()], crate::ambient()).is_err_and(|error| error.contains("eror")));
}

#[test]
fn named_templates_have_their_own_dot() {
    let template =
        r#"{{ define "a" }}[{{ $.team }}]{{ end }}{{ template "a" .owner }}{{ block "b" 1 }}{{ . }}{{ end }}"#;
    assert_eq!(render(template, &json!({"owner": {"team": "red"}})).unwrap(), "[red]1");
}

#[test]
fn the_host_is_out_of_reach() {
    for name in ["env", "expandenv", "getHostByName", "genCA"] {
        assert!(render(&format!("{{{{ {name} \"a\" }}}}"), &json!({})).unwrap_err().contains(name));
    }
}
