use serde_json::{Value, json};

use super::{Failure, Inputs, Machine, Program, Subject, Variable};

const VARIABLES: [Variable; 2] = [Variable::Object, Variable::Objects];

fn run(source: &str, objects: &[Value], steps: u64) -> Vec<Result<bool, Failure>> {
    let program = Program::compile(source, &VARIABLES).unwrap_or_else(|error| panic!("{source}: {error}"));
    let inputs =
        Inputs { app: &Value::Null, cluster: &Value::Null, old_app: None, objects, requests: None, changes: &[] };
    let mut machine = Machine::new(&program, inputs, steps);
    objects.iter().map(|object| machine.holds_for(Subject::Object(object))).collect()
}

fn evaluate(source: &str) -> Result<bool, Failure> {
    let metadata = json!({"name": "web", "namespace": "shop", "labels": {"a/b": "c"}});
    let spec = json!({"replicas": 3, "ratio": 0.5, "ports": [80, 443], "none": null});
    run(source, &[json!({"metadata": metadata, "spec": spec, "data": {"token": "hunter2"}})], 1_000_000).remove(0)
}

#[test]
fn these_hold() {
    for source in [
        "object.spec.replicas - 4 == -1 && object.spec.replicas * 2 / 4 % 2 == 1 && -object.spec.ratio < 0",
        "object.spec.replicas > 2.5 && 3u == object.spec.replicas && object.spec.ratio + 0.5 == 1",
        "object.metadata.namespace == 'shop' && object.metadata.labels['a/b'] == 'c' && object.metadata.labels.`a/b` == 'c'",
        "object.spec.ports[1] == 443 && object.spec.ports == [80, 443] && object.metadata.labels == {'a/b': 'c'}",
        "has(object.spec.none) && object.spec.none == null && !has(object.spec.other) && !has(object.?a.b)",
        "80 in object.spec.ports && 'a/b' in object.metadata.labels && 'b' in [1, 'b'] && !('c' in ['b'])",
        "(object.absent || true) && !(object.absent && false) && (true ? 1 : object.absent) == 1",
        "[0, 1].exists(n, 1 / n == 1) && ![0, 1].all(n, 1 / n == 2) && [].all(n, false) && [1, 2].exists_one(n, n > 1)",
        "[1, 2, 3].filter(n, n > 1) == [2, 3] && [1, 2].map(n, n * 2) == [2, 4] && [1, 2].map(n, n > 1, -n) == [-2]",
        "object.metadata.labels.all(k, k == 'a/b') && object.metadata.labels.exists(k, v, v == 'c')",
        "['a'].transformList(i, v, v + string(i)) == ['a0'] && [[1], [2]].all(x, x.all(x, x > 0))",
        "[1, 2].map(a, [10, 20].map(b, a + b)) == [[11, 21], [12, 22]]",
        "object.?a.b.orValue(1) == 1 && object.?spec.replicas.value() == 3 && !object.spec.ports[?2].hasValue()",
        "object.?a.or(object.?spec.replicas).optMap(n, n + 1) == optional.of(4) && [?object.?a, 1] == [1]",
        "{?'a': optional.none()} == {} && !optional.ofNonZeroValue('').hasValue() && !object.spec.none.?a.hasValue()",
        "optional.of(1).optFlatMap(n, optional.none()) == optional.none() && cel.bind(n, object.spec.replicas, n * n) == 9",
        "type(1) == int && type(object) == map && type(null) == null_type && type(type('')) == type",
        "size('é') == 1 && size(b'é') == 2 && object.spec.ports.size() == 2 && int('7') == 7 && double(1) == 1.0",
        "'a:b'.split(':') == ['a', 'b'] && 'AB'.lowerAscii() == 'ab' && 'aa'.replace('a', 'b', 1) == 'ba'",
        "['a', 'b'].join('-') == 'a-b' && ' a '.trim().upperAscii() == 'A' && 'abc'.substring(1) == 'bc'",
        "'abc'.indexOf('c') == 2 && 'abc'.charAt(0) == 'a' && '%s=%d'.format(['a', 1]) == 'a=1' && 'a' < 'b'",
        "'web:1'.matches('^web:[0-9]+$') && 'a1b22'.find('[0-9]+') == '1' && 'a1b22'.findAll('[0-9]+') == ['1', '22']",
        "string(base64.decode('aGk=')) == 'hi' && math.ceil(0.5) == 1.0 && math.greatest(1, 2.5) == 2.5",
        "duration('1h') > duration('59m') && (timestamp('2026-01-31T00:00:00Z') + duration('24h')).getMonth() == 1",
        "[1, 2].sum() == 3 && [].sum() == 0 && [0.5, 1.0].sum() == 1.5 && [2, 1].min() == 1 && ['a', 'b'].max() == 'b'",
        "[1, 1, 2].isSorted() && ![2, 1].isSorted() && [1, 2, 1].indexOf(1) == 0 && [1, 2, 1].lastIndexOf(1) == 2",
        "[2, 1].sort() == [1, 2] && ['bb', 'c'].sortBy(s, s.size()) == ['c', 'bb'] && [1, 'a', 1, 'a'].distinct() == [1, 'a']",
        "[[1], [2, [3]]].flatten() == [1, 2, [3]] && lists.range(3).slice(1, 3).reverse() == [2, 1] && [1].last().value() == 1",
        "sets.contains([1, 2], [2]) && sets.intersects([1], [1, 3]) && sets.equivalent([1, 1], [1]) && !sets.contains([], [1])",
        "quantity('500m').add(quantity('0.5')) == quantity('1') && quantity('1Ki').sub(24).asInteger() == 1000",
        "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1m').isLessThan(quantity(0.5)) && quantity(1).compareTo(quantity('1000m')) == 0",
        "isQuantity('1e3') && !isQuantity('1 GB') && !quantity('1m').isInteger() && quantity('250m').asApproximateFloat() == 0.25",
        "[quantity('1'), quantity('500m') * 3].sum() == quantity('2.5') && [].sum().isLessThan(quantity('1')) && quantity('-1').sign() == -1",
    ] {
        assert_eq!(evaluate(source), Ok(true), "{source}");
    }
}

#[test]
fn a_failure_names_its_cause_and_never_a_value() {
    for (source, cause) in [
        ("object.spec.absent > 1", "no such key \"absent\""),
        ("object.spec.none.a", "null has no key \"a\""),
        ("object.spec[object.data.token]", "no such key"),
        ("object.data.token", "type string, not bool"),
        ("object.data.token > 1", "'>' does not take (string, int)"),
        ("object.data.token - object.data == 1", "'-' does not take (string, map)"),
        ("int(object.data.token) == 1", "'int' is given"),
        ("timestamp(object.data.token) == 1", "'timestamp' is given"),
        ("quantity(object.data.token) == 1", "no quantity"),
        ("'a'.matches(object.data.token + '(')", "regular expression"),
        ("{object.data.token: 1, 'hunter2': 2} == {}", "same key twice"),
        ("object.spec.ports[-1] == 1", "out of range"),
        ("9223372036854775807 + 1 > 0", "overflows"),
        ("[0, 1].all(n, 1 / n == 1)", "division by zero"),
        ("[1.0, 0.0 / 0.0].sort() == []", "'sort' does not take"),
        ("[].min() == 1", "empty list"),
    ] {
        let Err(Failure::Error(why)) = evaluate(source) else { panic!("{source} did not fail") };
        assert!(why.contains(cause) && !why.contains("hunter"), "{source}: {why}");
    }
}

#[test]
fn mistakes_and_excess_do_not_compile() {
    for (source, cause) in [
        (" ".into(), "empty"),
        ("object.kind ==".into(), "line 1, column"),
        ("oldObject.kind == 'a'".into(), "no variable \"oldObject\"; this stage has object, objects"),
        ("false && object.kind.lower() == 'a'".into(), "no function \"lower\""),
        ("has(object)".into(), "needs a field"),
        ("[1].all(1, true)".into(), "name of a variable"),
        ("true || ".repeat(2000) + "true", "longer than"),
        ("(".repeat(4000) + "true" + &")".repeat(4000), "ecursion"),
        ("[".repeat(8000), "line"),
        ("1+".repeat(4000) + "1", "ecursion"),
        ("object".to_owned() + &".a".repeat(4000), "ecursion"),
    ] {
        let error = Program::compile(&source, &VARIABLES).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(evaluate(&("[1].all(x, ".repeat(30) + "x == 1" + &")".repeat(30))), Ok(true));
}

#[test]
fn work_and_memory_are_bounded_and_the_limit_cannot_be_hidden() {
    let doubled = |seed: &str, step: &str| format!("[{seed}]{}", format!(".map(x, {step})").repeat(26));
    for source in [
        "lists.range(9000).all(a, lists.range(9000).all(b, a >= 0 || b >= 0)) || true".into(),
        "lists.range(9223372036854775807).size() > 0".into(),
        doubled("'abcd'", "x + x") + " == []",
        doubled("[1]", "x + x") + " == []",
        doubled("'aaaa'", "x.replace('a', x)") + " == []",
        format!("cel.bind(tree, {}, tree == tree)", doubled("1", "[x, x]")),
        format!("'%s'.format({}) == ''", doubled("1", "[x, x]")),
    ] {
        assert_eq!(run(&source, &[Value::Null], 200_000), [Err(Failure::Cost)], "{source}");
    }
}

#[test]
fn rules_over_all_objects_take_a_few_steps_for_each() {
    let objects: Vec<Value> =
        (0..5000).map(|n| json!({"kind": format!("K{}", n % 2), "name": format!("n{}", n / 2), "cpu": "1"})).collect();
    for source in [
        "objects.filter(o, o.kind == 'K0').size() == 2500",
        "object.name != '' && objects.map(o, quantity(o.cpu)).sum() == quantity('5k')",
        "objects.exists(o, o.kind == 'K1' && o.name == object.name)",
        "object.name in objects.map(o, o.name)",
        "cel.bind(odd, objects.filter(o, o.kind == 'K1'), odd.exists_one(o, object.name == o.name))",
    ] {
        assert!(run(source, &objects, 5000 * 100).iter().all(|result| *result == Ok(true)), "{source}");
    }
}

#[test]
fn an_index_changes_no_result() {
    let mut random = fastrand::Rng::with_seed(8);
    let values = [
        json!({"a": "x"}),
        json!({"a": "y", "b": "x"}),
        json!({"a": 1, "b": "y"}),
        json!({"b": "x"}),
        json!({"a": "x", "b": "x"}),
    ];
    for _ in 0..30 {
        let objects: Vec<Value> = (0..random.usize(1..7)).map(|_| random.choice(&values).unwrap().clone()).collect();
        for form in ["objects.exists(o, ?)", "objects.exists_one(o, ?)", "objects.filter(o, ?)[0] == object"] {
            let outcomes = |condition| {
                run(&form.replace('?', condition), &objects, 100_000).into_iter().map(Result::ok).collect::<Vec<_>>()
            };
            assert_eq!(
                outcomes("o.a == object.b && o.b == 'x'"),
                outcomes("!(o.a != object.b || o.b != 'x')"),
                "{objects:?}"
            );
        }
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces: Vec<&str> = "object objects . .? [ ] [? ( ) { } , : ? ! - + == in && 1 1u 1e999 -9223372036854775808 'é' '\\u12' b'\\xff' ` \" \\ null a has map all size substring é".split(' ').collect();
    let mut random = fastrand::Rng::with_seed(8);
    let sources =
        (0..1500).map(|_| (0..random.usize(1..7)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>());
    let valid = sources.filter(|source| Program::compile(source, &VARIABLES).is_ok());
    let outcomes: Vec<_> = valid.map(|source| evaluate(&source)).collect();
    assert!(outcomes.len() > 10 && !outcomes.contains(&Err(Failure::Cost)));
}
