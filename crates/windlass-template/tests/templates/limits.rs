use serde_json::json;

use crate::render;

#[test]
fn a_template_without_end_is_refused() {
    let doubling: String = (0..60)
        .map(|n| {
            format!(r#"{{{{ define "t{n}" }}}}{0}{0}{{{{ end }}}}"#, format!(r#"{{{{ template "t{}" }}}}"#, n + 1))
        })
        .collect();
    let doubling = doubling + r#"{{ define "t60" }}{{ end }}{{ template "t0" }}"#;
    for (template, cause) in [
        (doubling.as_str(), "steps"),
        (&format!("{{{{ if 0 }}}}{}{{{{ end }}}}", "{{ else if 0 }}".repeat(50_000)), "deep"),
        (&format!("{{{{ {}1{} }}}}", "(".repeat(50_000), ")".repeat(50_000)), "depth"),
        ("{{ range 9223372036854775807 }}{{ end }}", "steps"),
        ("{{ until 9223372036854775807 }}", "steps"),
        ("{{ repeat 9223372036854775807 \"ab\" }}", "steps"),
        ("{{ indent 9223372036854775807 \"\" }}", "steps"),
        ("{{ $a := \"a\" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}", "steps"),
        ("{{ $a := list }}{{ range 90 }}{{ $a = list $a $a }}{{ end }}", "steps"),
        ("{{ printf (repeat 9000 \"%65000[1]d\") 1 }}", "steps"),
        ("{{ range 2000 }}{{ repeat 1000 \"a\" }}{{ end }}", "longer than"),
        (r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#, "deep"),
        ("{{ $a := dict }}{{ set $a \"a\" $a }}", "contains itself"),
        ("{{ $a := dict }}{{ $b := $a }}{{ range 99999 }}{{ $b = (set $b \"a\" dict).a }}{{ end }}{{ $a }}", "deep"),
    ] {
        let error = render(template, &json!({})).unwrap_err();
        assert!(error.contains(cause), "{template}: {error}");
    }
}

#[test]
fn a_loop_over_a_thousand_clusters_is_within_the_limits() {
    let cluster = |n| json!({"name": format!("c{n}"), "metadata": {"labels": {"env": "prod", "region": "north"}}});
    let parameters = json!({"clusters": (0..1000).map(cluster).collect::<Vec<_>>()});
    let template = "{{ $all := list }}{{ range .clusters }}{{ $all = append $all . }}{{ end }}{{ toYaml $all | len }}";
    assert!(render(template, &parameters).unwrap().parse::<usize>().unwrap() > 50_000);
}

#[test]
fn no_arguments_make_a_function_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let names = "trunc substr abbrev abbrevboth wrap wrapWith splitn split slice chunk seq until untilStep round dig \
        index printf repeat indent slugify randInt date toDate dateModify duration durationRound div mod camelcase \
        snakecase regexSplit regexFindAll urlParse urlJoin merge pick semver int dict ext b64dec";
    let arguments = [
        "0",
        "1",
        "-1",
        "5",
        "7",
        "9223372036854775807",
        "-9223372036854775808",
        "1e300",
        "\"\"",
        "\"é é_éééééééé\"",
        "\"2006\"",
        "nil",
        "true",
        "list",
        "(list 1 2)",
        "dict",
    ];
    let mut succeeded = 0;
    for name in names.split_whitespace() {
        for _ in 0..400 {
            let given: Vec<_> = (0..random.usize(1..4)).map(|_| random.choice(arguments).unwrap()).collect();
            succeeded += usize::from(render(&format!("{{{{ {name} {} }}}}", given.join(" ")), &json!({})).is_ok());
        }
    }
    assert!(succeeded > 500);
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces: Vec<_> = r#"{{ {{ {{ }} }} }} {{- -}} if else end range with define template block "a" " ` ' . .a $a := , | ( ) /* */ 1 é"#
        .split(' ')
        .collect();
    let mut succeeded = 0;
    for _ in 0..20_000 {
        let inner: Vec<_> = (0..random.usize(..7)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let text = format!(
            "{{{{ {}{}",
            inner.join(random.choice([" ", ""]).unwrap()),
            random.choice(["", "}}", "}}{{end}}"]).unwrap()
        );
        succeeded += usize::from(render(&text, &json!({})).is_ok());
    }
    assert!(succeeded > 100);
}
