//! The rules of a ChangePolicy.

use std::sync::LazyLock;

use serde_json::json;
use windlass_api::{Application, ChangePolicy};
use windlass_core::cluster::ClusterSpec;
use windlass_policy::{Policies, problems};

use crate::input::{Input, show, words};

static VALUES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    words(
        "0 1 -1 2 1u 0.5 1e308 9223372036854775807 -9223372036854775808 18446744073709551615u true null '' 'a' 'é日' \
         '1Gi' '9e99' '(' b'\\xff' [] [1,2] ['b','a'] [0.0/0.0,1] [[1],'a'] {} {'a':1} x object objects object.spec \
         object.spec.none object.?spec quantity('500m') quantity('8Ei') duration('2562047h') duration('-1s') \
         timestamp('9999-12-31T23:59:59Z') timestamp('0001-01-01T00:00:00Z') optional.none() 'UTC' '-23:59'",
    )
});
static FUNCTIONS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    words(
        "bool bytes double duration dyn has int isQuantity lists.range math.greatest math.least optional.of quantity \
         sets.contains sets.equivalent sets.intersects size string timestamp type uint base64.decode base64.encode",
    )
});
static METHODS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    words(
        "add all asApproximateFloat asInteger charAt compareTo contains distinct endsWith exists exists_one filter \
         find findAll first flatten format getDayOfYear getHours hasValue indexOf isGreaterThan isInteger isSorted \
         join last lastIndexOf lowerAscii map matches max min optMap or orValue replace reverse sign size slice sort \
         sortBy split startsWith sub substring sum transformList trim upperAscii value",
    )
});
const OPERATORS: [&str; 11] = ["+", "-", "*", "/", "%", "==", "<", ">=", "in", "&&", "||"];

/// No rule panics or runs on, and one that does not compile denies.
pub fn check(input: &mut Input<'_>) {
    let when = if input.below(8) == 7 { input.text(&VALUES) } else { format!("dyn({}) == 1", expression(input, 3)) };
    show(&when);
    let rule = json!({"name": "r", "stage": "Manifest", "when": when, "action": "Deny", "message": "no"});
    let policy: ChangePolicy =
        serde_json::from_value(json!({"metadata": {"name": "p"}, "spec": {"rules": [rule]}})).unwrap();
    let object = json!({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}, "spec": {"ports": [80, 443]}});
    let policies = Policies::compile(std::slice::from_ref(&policy));
    let verdicts = policies.select(&Application::default(), &ClusterSpec::default()).check_manifests(&[object]);
    assert!(!verdicts.is_empty() || problems(&policy).is_empty(), "a rule that does not compile lets the object pass");
}

fn expression(input: &mut Input<'_>, depth: usize) -> String {
    let inner = |input: &mut Input<'_>| expression(input, depth - 1);
    match if depth == 0 { 0 } else { input.below(7) } {
        0 => input.pick(&VALUES).to_owned(),
        1 => format!("({} {} {})", inner(input), input.pick(&OPERATORS), inner(input)),
        2 => format!("{}({})", input.pick(&FUNCTIONS), input.list(2, inner).join(", ")),
        3 => format!("({})[{}]", inner(input), inner(input)),
        4 => format!("-({})", inner(input)),
        _ => format!("({}).{}({})", inner(input), input.pick(&METHODS), input.list(3, inner).join(", ")),
    }
}
