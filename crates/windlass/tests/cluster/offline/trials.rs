//! `windlass health` and `windlass action`.

use std::process::Command;

use serde_json::{Value, json};
use windlass_testbed::Scratch;

const GADGET: &str = "apiVersion: toys.example.com/v1\nkind: Gadget\nmetadata: {name: one}\nspec: {size: 1}\n";
const SETTINGS: &str = "\
apiVersion: v1
kind: ConfigMap
data:
  resource.customizations.health.toys.example.com_Gadget: return obj.status.missing
  resource.customizations.actions.toys.example.com_Gadget: |
    discovery.lua: return {grow = {params = {{name = 'by'}}}, shrink = {disabled = obj.spec.size == 1}}
    definitions:
    - name: grow
      action.lua: obj.spec.size = obj.spec.size + actionParams.by return obj
";

/// What the program prints: on standard output if it succeeds, else on standard error.
fn windlass(arguments: &str) -> Result<String, String> {
    let scratch = Scratch::new("trial").unwrap();
    std::fs::create_dir_all(scratch.join("checks/_.example.com/_")).unwrap();
    for (name, content) in [
        ("gadget.yaml", GADGET),
        ("two.yaml", &format!("{GADGET}---\n{GADGET}")),
        ("misspelt.yaml", &GADGET.replace("kind", "Kind")),
        ("claim.json", r#"{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": {"phase": "Lost"}}"#),
        ("cm.yaml", SETTINGS),
        ("checks/_.example.com/_/health.lua", "\u{feff}return {status = 'Suspended', message = obj.kind:lower()}\r\n"),
    ] {
        scratch.write(name, content).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_windlass"));
    let output = command.args(arguments.split(' ')).env_clear().current_dir(scratch.path()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn json_of(arguments: &str) -> Value {
    serde_json::from_str(&windlass(&format!("{arguments} --output json")).unwrap()).unwrap()
}

#[test]
fn health_judges_one_file() {
    assert_eq!(windlass("health claim.json").unwrap(), "Degraded: Its volume is lost\n");
    assert_eq!(json_of("health gadget.yaml")["status"], "");
    assert_eq!(json_of("health gadget.yaml --checks-dir checks"), json!({"status": "Suspended", "message": "gadget"}));
    assert_eq!(json_of("health gadget.yaml --checks-dir checks --argocd-cm cm.yaml")["status"], "Unknown");
}

#[test]
fn actions_are_listed_and_tried() {
    let listed = windlass("action list gadget.yaml --argocd-cm cm.yaml").unwrap();
    assert_eq!(listed, "grow --param by=VALUE\nshrink (disabled)\n");
    let effects = json_of("action run gadget.yaml grow --param by=2 --argocd-cm cm.yaml");
    assert_eq!((&effects[0]["operation"], &effects[0]["resource"]["spec"]), (&json!("patch"), &json!({"size": 3})));
}

#[test]
fn input_that_cannot_be_used_is_named() {
    for (arguments, words) in [
        ("health absent.yaml", "cannot read absent.yaml"),
        ("health two.yaml", "two.yaml must hold one object"),
        ("health misspelt.yaml", "misspelt.yaml, line 2"),
        ("health gadget.yaml --checks-dir absent", "cannot read absent"),
        ("health gadget.yaml --argocd-cm gadget.yaml", "must be a ConfigMap"),
        ("action run gadget.yaml fly", "no action \"fly\""),
    ] {
        let message = windlass(arguments).unwrap_err();
        assert!(message.contains(words), "{arguments}: {message}");
    }
}
