//! Lua, jq and Jsonnet in real worker processes.

use std::collections::BTreeMap;
use std::future::ready;

use serde_json::{Value, json};
use tokio::task::JoinSet;
use windlass_api::{Health, HealthCode};
use windlass_core::health::Script;
use windlass_sandbox::{JsonnetProgram, JsonnetVariable, Sandbox, SandboxError};

fn sandbox() -> Sandbox {
    Sandbox::new(vec![env!("CARGO_BIN_EXE_windlass").into(), "sandbox-worker".into()])
}

fn script(source: &str) -> Script {
    Script { source: source.into(), use_open_libs: true }
}

#[tokio::test]
async fn lua_behaves_as_scripts_written_for_argo_cd_expect() {
    let sandbox = sandbox();
    let object =
        json!({"n": 3, "big": 1_700_000_000_000_000_i64, "list": [1, null, 2], "map": {"b": 1, "c": 1, "a": 1}});
    for (body, expected) in [
        ("return obj.n .. '/' .. obj.n / 2", "3/1.5"),
        ("return tostring(obj.big)", "1700000000000000"),
        ("return table.getn(obj.list) .. select('#', unpack(obj.list))", "22"),
        ("local s = '' for key in pairs(obj.map) do s = s .. key end return s", "abc"),
        ("for i = 1, 2 do if i == 1 then goto next end do return i end ::next:: end", "2"),
        (r#"--[[ it's ]] return ("a.b"):match("a\.b") .. [[\.]] .. '\\.\n'"#, "a.b\\.\\.\n"),
        ("return string.format('%v %d%%v', true, 2)", "true 2%v"),
        ("local t = {} table.remove(t, 1) table.insert(t, 3, 'x') return t[3]", "x"),
        (
            "local os = require('os') return os.date('!%Y-%m-%dT%XZ', os.time{year = 2025, month = 2, day = 3})",
            "2025-02-03T12:00:00Z",
        ),
        ("print('noise') leak = (leak or 0) + 1 return leak", "1"),
        ("return tostring(leak or io or debug or package or dofile or loadfile or os.getenv or os.execute)", "nil"),
    ] {
        let source = format!("local function f() {body} end return {{status = 'Healthy', message = f()}}");
        let health = sandbox.health(&script(&source), &object).await;
        assert_eq!(health, Ok(Some(Health::new(HealthCode::Healthy, expected))), "{body}");
    }
}

#[tokio::test]
async fn a_script_that_fails_or_returns_nonsense_says_why() {
    let sandbox = sandbox();
    let judge = async |source: &str| {
        sandbox.health(&Script { source: source.into(), use_open_libs: false }, &json!({"name": "a"})).await
    };
    assert_eq!(judge("return nil").await, Ok(None));
    assert_eq!(judge("return {}").await, Ok(None));
    assert_eq!(judge("return {status = 'Fine'}").await.unwrap().unwrap().status, HealthCode::Unknown);
    for (source, words) in [
        ("\nreturn obj.status.phase", "line 2: attempt to index field 'status'"),
        ("if then", "line 1"),
        ("return 'Healthy'", "must return a table"),
        ("return string.len(obj.name)", "useOpenLibs"),
        ("local t = {} t.t = t return t", "contains itself"),
    ] {
        let message = judge(source).await.unwrap_err().to_string();
        assert!(message.contains(words), "{source}: {message}");
    }
}

#[tokio::test]
async fn every_kind_of_runaway_is_stopped_and_the_next_script_runs() {
    let sandbox = sandbox();
    let judge = async |source| sandbox.health(&script(source), &json!({})).await;
    let stubborn = judge("while true do pcall(function() while true do end end) end").await;
    assert!(matches!(stubborn, Err(SandboxError::TimeLimit(_))), "{stubborn:?}");
    let pattern = judge("return string.find(string.rep('a', 100), string.rep('a*', 20) .. 'b')").await;
    assert!(matches!(pattern, Err(SandboxError::TimeLimit(_))), "{pattern:?}");
    let hungry = judge("local s = 'x' while true do s = s .. s end").await;
    assert!(matches!(hungry, Err(SandboxError::MemoryLimit(_))), "{hungry:?}");
    for expression in ["select(\"x\" | until(false; . + .))", "def f: 1 + f; select(f)", "repeat(.) | empty"] {
        let result = sandbox.jq_paths(&[expression.into()], &[&json!({})]).await;
        assert!(result.as_ref().is_err_and(SandboxError::is_transient), "{expression}: {result:?}");
    }
    assert_eq!(judge("return {status = 'Healthy'}").await, Ok(Some(Health::new(HealthCode::Healthy, ""))));
}

#[tokio::test]
async fn a_script_that_loops_for_many_objects_costs_few_workers_and_still_judges_the_others() {
    let (sandbox, looping) = (sandbox(), script("while obj.bad do end return {status = 'Healthy'}"));
    let mut jobs = JoinSet::new();
    for index in 0..200 {
        let (sandbox, looping, bad) = (sandbox.clone(), looping.clone(), index % 10 != 0);
        jobs.spawn(async move { (bad, sandbox.health(&looping, &json!({"index": index, "bad": bad})).await) });
    }
    let results = jobs.join_all().await;
    assert!(results.iter().all(|(bad, result)| *bad == result.is_err()), "{results:?}");
    let killed = results.iter().filter(|(_, result)| matches!(result, Err(SandboxError::TimeLimit(_)))).count();
    assert!((1..=2).contains(&killed), "{killed}");
}

#[tokio::test]
async fn a_worker_that_cannot_start_is_not_blamed_on_the_script() {
    let broken = Sandbox::new(vec![env!("CARGO_BIN_EXE_windlass").into(), "no-such-command".into()]);
    assert!(matches!(broken.health(&script("return nil"), &json!({})).await, Err(SandboxError::Start(_))));
}

#[tokio::test]
async fn an_action_changes_only_what_it_sets() {
    let object = json!({"kind": "Gadget", "spec": {"empty": {}, "none": [], "id": i64::MAX - 1, "labels": {"a": "b"}}});
    let source = "obj.spec.size = tonumber(actionParams.size) obj.spec.labels = {}
        return {{operation = 'patch', resource = obj}, {operation = 'create', resource = {kind = 'Run', spec = obj.spec.empty}}}";
    let parameters = BTreeMap::from([("size".into(), "3".into())]);
    let effects = sandbox().run_action(&script(source), &object, &parameters).await.unwrap();
    let spec = json!({"empty": {}, "none": [], "id": i64::MAX - 1, "labels": {}, "size": 3});
    let expected = json!([
        {"operation": "patch", "resource": {"kind": "Gadget", "spec": spec}},
        {"operation": "create", "resource": {"kind": "Run", "spec": {}}},
    ]);
    assert_eq!(json!(effects), expected);
}

#[tokio::test]
async fn jq_gives_the_paths_that_exist_in_order() {
    let sandbox = sandbox();
    let document = json!({"a.b": null, "list": [{"name": "x", "v": 1}, {"name": "istio-y"}, {"name": "z", "v": 2}]});
    for (expression, expected) in [
        (r#".["a.b"], ."a.b", .absent, .absent.deeper # comment"#, json!([["a.b"]])),
        (".list[].v", json!([["list", 0, "v"], ["list", 2, "v"]])),
        (r#".list[] | select(.name | startswith("istio"))"#, json!([["list", 1]])),
        (r#".list[]? | select(.name | IN("x", "q") or test("^z")) | .v"#, json!([["list", 0, "v"], ["list", 2, "v"]])),
        (".list[-1], .list[0], .list[7]", json!([["list", 0], ["list", 2]])),
        (".list[1:]", json!([["list", 1], ["list", 2]])),
        (".. | .v? | select(. == 2)", json!([["list", 2, "v"]])),
        (".list, .absent[]", json!([])),
        (".list | select(env | length > 0)", json!([])),
    ] {
        let paths = sandbox.jq_paths(&[expression.into()], &[&document, &json!({})]).await;
        assert_eq!(json!(paths.unwrap()), json!([expected, []]), "{expression}");
    }
    for invalid in [".a[", "nonesuch(.a)"] {
        let message = sandbox.jq_paths(&[invalid.into()], &[]).await.unwrap_err().to_string();
        assert!(message.contains(invalid), "{message}");
    }
}

/// The result, and the paths that were asked for.
async fn evaluate(program: JsonnetProgram, files: &[(&str, &str)]) -> (Result<Value, SandboxError>, Vec<String>) {
    let mut asked = Vec::new();
    let read = |path: String| {
        let content = files.iter().find(|(name, _)| *name == path).map(|(_, text)| text.as_bytes().to_vec());
        asked.push(path);
        ready(Ok(content))
    };
    (sandbox().jsonnet(&JsonnetProgram { file: "app/main.jsonnet".into(), ..program }, read).await, asked)
}

#[tokio::test]
async fn jsonnet_gets_its_variables_and_every_file_from_the_caller() {
    let variable = |name: &str, value: &str, code| JsonnetVariable { name: name.into(), value: value.into(), code };
    let program = JsonnetProgram {
        ext_vars: vec![variable("a", "old", false), variable("a", "1 + 1", false), variable("b", "1 + 1", true)],
        tlas: vec![variable("count", "2 * 2", true)],
        library_paths: vec!["app".into(), "first".into(), "last".into()],
        ..JsonnetProgram::default()
    };
    let files = [
        ("app/main.jsonnet", "function(count) [count, std.extVar('a'), std.extVar('b'), import 'lib.libsonnet']"),
        ("first/lib.libsonnet", "importstr '../common/./note.txt'"),
        ("common/note.txt", "hello"),
    ];
    let (result, asked) = evaluate(program, &files).await;
    assert_eq!(result, Ok(json!([4, "1 + 1", 2, "hello"])));
    let looked_at = ["app/lib.libsonnet", "last/lib.libsonnet", "first/lib.libsonnet"];
    assert_eq!(asked, [&["app/main.jsonnet"][..], &looked_at, &["common/note.txt"]].concat());
}

#[tokio::test]
async fn jsonnet_that_eats_memory_is_stopped() {
    let source = "std.length(std.foldl(function(text, _) text + text, std.range(1, 40), 'x'))";
    let (result, _) = evaluate(JsonnetProgram::default(), &[("app/main.jsonnet", source)]).await;
    assert!(matches!(result, Err(SandboxError::MemoryLimit(_) | SandboxError::Crashed)), "{result:?}");
}

#[tokio::test]
async fn a_jsonnet_error_names_its_file_line_and_cause() {
    for (source, expected) in [
        ("\nimportstr '/outside.txt'", "app/main.jsonnet, line 2: cannot import \"/outside.txt\": it is outside"),
        ("import '../../up.jsonnet'", "app/main.jsonnet, line 1: cannot import \"../../up.jsonnet\": it is outside"),
        ("import 'none.jsonnet'", "app/main.jsonnet, line 1: cannot import \"none.jsonnet\": there is no such file"),
        ("import 'bad.libsonnet'", "app/bad.libsonnet, line 3: syntax error"),
        ("{\n  a: error 'no' }", "app/main.jsonnet, line 2: error: no"),
        ("local a = {};\n[a.b]", "app/main.jsonnet, line 2: unknown object field `b`"),
        ("std.extVar('x')", "app/main.jsonnet, line 1: the external variable `x` is not set"),
        ("local f(n) = 1 + f(n); f(0)", "app/main.jsonnet, line 1: stack overflow"),
    ] {
        let files = [("app/main.jsonnet", source), ("app/bad.libsonnet", "{\n a: 1\n b: 2 }")];
        let (result, asked) = evaluate(JsonnetProgram::default(), &files).await;
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
        assert!(asked.iter().all(|path| path.starts_with("app/")), "{asked:?}");
    }
}
