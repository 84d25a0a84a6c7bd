// One test runs Argo CD and compares with it.
#![allow(clippy::disallowed_methods)]

use data_encoding::BASE64;
use serde_json::json;
use windlass_testbed::{JsonReply, Programs, Scratch, WebServer};

use crate::{Ambient, Answers, Expression, Failure, Question, Scope};

const APPLICATION: &str = include_str!("cases/application.json");
/// Each line is `EXPRESSION => VALUE`.
const VALUES: &str = include_str!("cases/values.txt");
/// These can be parsed, and fail when they run.
const FAILING: &str = include_str!("cases/failing.txt");

fn scope(answers: &Answers) -> Scope {
    let scope = Scope::new(Ambient { now: "2025-01-01T00:00:00Z".parse().unwrap(), fill_random: |_| Ok(()) });
    scope.add_helpers(answers);
    scope.set("app", &serde_json::from_str(APPLICATION).unwrap());
    scope.set_texts("context", [(&"region".to_owned(), &"north".to_owned())]);
    scope
}

fn run(text: &str) -> Result<String, Failure> {
    scope(&Answers::new()).text(&Expression::parse(text).map_err(Failure::Invalid)?)
}

fn values() -> impl Iterator<Item = (&'static str, &'static str)> {
    VALUES.lines().map(|line| line.split_once(" => ").unwrap())
}

#[test]
fn each_expression_of_the_tables_gives_its_value_or_fails() {
    let wrong = values().filter(|(text, value)| run(text).as_deref() != Ok(*value)).map(|(text, _)| text);
    let passing = FAILING.lines().filter(|text| Expression::parse(text).is_err() || run(text).is_ok());
    let report = Vec::from_iter(wrong.chain(passing).map(|text| format!("{text} => {:?}", run(text))));
    assert!(report.is_empty(), "{}", report.join("\n"));
}

#[test]
fn argo_cd_agrees_with_the_tables() {
    // A condition that fails counts as false.
    let equal = |(text, value): (&str, &str)| {
        (format!("toBase64(string(({text}\n))) == '{}'", BASE64.encode(value.as_bytes())), "true")
    };
    let failing = FAILING.lines().map(|text| (format!("string(({text}\n)) != 'never'"), "false"));
    let cases = Vec::from_iter(values().map(equal).chain(failing));
    let trigger = json!(Vec::from_iter(cases.iter().map(|(when, _)| json!({"when": when})))).to_string();
    let data = json!({"context": "region: north", "trigger.all": trigger});
    let settings =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-notifications-cm"}, "data": data});
    // It asks a cluster for the project, and does without.
    let (cluster, home) =
        (WebServer::start(|_| JsonReply::new(404, json!({}))).unwrap(), Scratch::new("expr").unwrap());
    let kubeconfig = json!({
        "current-context": "only",
        "clusters": [{"name": "only", "cluster": {"server": cluster.url()}}],
        "contexts": [{"name": "only", "context": {"cluster": "only"}}],
    });
    for (file, text) in [("app", APPLICATION), ("cm", &settings.to_string()), ("kubeconfig", &kubeconfig.to_string())] {
        std::fs::write(home.path().join(file), text).unwrap();
    }
    let mut argocd = Programs::on_path().command("argocd");
    argocd.args("admin notifications trigger run all app --config-map cm --secret :empty".split(' '));
    argocd.args(["--argocd-repo-server", cluster.url().trim_start_matches("http://")]);
    let output = argocd.current_dir(home.path()).env("KUBECONFIG", "kubeconfig").output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let results = Vec::from_iter(printed.lines().filter(|line| line.starts_with("))")));
    assert_eq!(results.len(), cases.len(), "{}", String::from_utf8_lossy(&output.stderr));
    let wrong = Vec::from_iter(cases.iter().zip(results).filter(|((_, wanted), line)| !line.ends_with(wanted)));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_argo_cd_gets_wrong_works_as_its_documents_say() {
    assert_eq!(run("[findLast(1..3, # < 3), findLastIndex(1..3, # > 5)]").unwrap(), "[2 <nil>]");
    assert_eq!(run("sync.GetInfoItem(app, 'reason')").unwrap(), "hotfix");
}

#[test]
fn a_mistake_of_syntax_is_described() {
    for (text, reason) in [
        ("app.kind == ", "it ends where a value is expected"),
        ("app.kind = 'a'", "expected the end at \"= 'a'\""),
        ("[1 2]", "expected ] at \"2]\""),
        ("'open", "lacks its closing '"),
        (r"app.kind matches '\d'", r"write \\d"),
        ("app.", "a name is expected"),
        ("lenght(app)", "there is no function lenght"),
        ("len()", "len needs an argument"),
        ("9223372036854775808", "is no number"),
        ("1 /* open", "not closed"),
    ] {
        let error = Expression::parse(text).unwrap_err();
        assert!(error.contains(reason), "{text}: {error}");
    }
}

#[test]
fn an_absent_field_is_told_from_a_mistake() {
    let test = |text| scope(&Answers::new()).is_true(&Expression::parse(text).unwrap());
    for text in ["app.status.history.id == 1", "app.missing", "time.Parse(app.missing).IsZero()", "len(app.x) > 0"] {
        assert!(matches!(test(text), Err(Failure::Absent(_))), "{text}");
    }
    for text in ["ap.status.sync != nil", "app.kind", "app.kind > 1", "app.kind matches '('", "time.Never()"] {
        assert!(matches!(test(text), Err(Failure::Invalid(_))), "{text}");
    }
}

#[test]
fn the_repository_is_asked_and_the_clock_is_noticed() {
    let (question, when) = (Question::Commit("abc123".into()), "repo.GetCommitMetadata(app.status.sync.revision)");
    assert_eq!(run(when), Err(Failure::Needs(question.clone())));
    let commit = json!({"Message": "Raise it", "Date": "2024-05-06T10:00:00Z", "Tags": ["v1"]});
    let helm = json!({"HelmParameterOverrides": [{"Name": "tag", "Value": "2"}], "HelmAppSpec": {"Parameters": [{"Name": "tag", "Value": "1"}]}});
    let scope = scope(&[(question, Ok(commit)), (Question::Details, Ok(json!({"Helm": helm})))].into());
    let template = r#"{{$c := call .repo.GetCommitMetadata "abc123"}}{{$c.Message}} {{$c.Date.Format "Jan 2"}} {{$c.Date.Month}} {{(call .repo.GetAppDetails).Helm.GetParameterValueByName "tag"}}"#;
    assert_eq!(scope.render(template).unwrap(), "Raise it May 6 May 2");
    assert!(!scope.has_read_clock());
    assert_eq!(scope.is_true(&Expression::parse(&format!("time.Now().After({when}.Date)")).unwrap()), Ok(true));
    assert!(scope.has_read_clock());
}

#[test]
fn no_expression_takes_unbounded_time_memory_or_stack() {
    let doubling = |step: &str| format!("reduce(1..64, {step}, 'ab')");
    for (text, reason) in [
        ("1..9999999999".to_owned(), "steps"),
        ("all(1..9999, all(1..9999, true))".into(), "steps"),
        ("repeat('ab', 9999999999)".into(), "steps"),
        (doubling("#acc + #acc"), "steps"),
        (doubling("[#acc, #acc]"), "steps"),
        ("reduce(1..999, [#acc], 0)".into(), "nested"),
        (format!("{}1{}", "(".repeat(9999), ")".repeat(9999)), "nested"),
        (format!("{}true", "!".repeat(9999)), "nested"),
        (format!("1{}", " | abs()".repeat(999)), "nested"),
        ("1".repeat(99_999), "longer"),
    ] {
        let error = run(&text).unwrap_err().to_string();
        assert!(error.contains(reason), "{text:.40}: {error}");
    }
    assert_eq!(run(&format!("0{}", " + 1".repeat(9999))).unwrap(), "9999");
}

/// A random sum, with no more parentheses than it needs, how tightly it binds, and its value.
fn arithmetic(random: &mut fastrand::Rng, depth: u8) -> (String, u8, i64) {
    if depth == 0 || random.u8(..4) == 0 {
        let number = random.i64(0..1000);
        return (number.to_string(), 3, number);
    }
    let (sign, binding) = [("+", 1), ("-", 1), ("*", 2)][random.usize(..3)];
    let mut side = |at_least| {
        let (text, own, value) = arithmetic(random, depth - 1);
        (if own < at_least { format!("({text})") } else { text }, value)
    };
    let ((left, a), (right, b)) = (side(binding), side(binding + 1));
    let value = match sign {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        _ => a.wrapping_mul(b),
    };
    (format!("{left} {sign} {right}"), binding, value)
}

#[test]
fn random_sums_are_right_and_mangled_expressions_never_panic() {
    const ODD: [&str; 10] = ["é", "nil", "-1", "9223372036854775807", "1e308", "''", "[]", "\\", "`", "(0/0)"];
    let (mut random, scope) = (fastrand::Rng::with_seed(20), scope(&Answers::new()));
    for _ in 0..300 {
        let (text, _, value) = arithmetic(&mut random, 5);
        assert_eq!(scope.text(&Expression::parse(&text).unwrap()).unwrap(), value.to_string(), "{text}");
    }
    let boundary = regex::Regex::new(r"'[^']*'|\w+|.").unwrap();
    let cases =
        Vec::from_iter(values().map(|(text, _)| Vec::from_iter(boundary.find_iter(text).map(|at| at.as_str()))));
    let mut have_run = 0;
    for _ in 0..20_000 {
        let (mut parts, other) = (cases[random.usize(..cases.len())].clone(), &cases[random.usize(..cases.len())]);
        let from: &[&str] = if random.bool() { &ODD } else { other };
        let place = random.usize(..parts.len());
        parts[place] = from[random.usize(..from.len())];
        have_run += Expression::parse(&parts.concat()).map_or(0, |parsed| usize::from(scope.text(&parsed).is_ok()));
    }
    assert!(have_run > 1000, "{have_run}");
}
