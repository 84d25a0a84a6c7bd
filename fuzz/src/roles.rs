//! The lines of `argocd-rbac-cm`.

use std::sync::LazyLock;

use crate::input::{Input, show, words};
use crate::rbac::{AccessRequest, Policy};

static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut all =
        words("p, g, ann, team, role:a, applications, sync, */*, *, allow deny ** {a,b} [a-z] [!x] .* \"\" é \u{feff}");
    all.extend(["p, ann, applications, sync, ", ", allow\n", ", deny\n", "g, ann, role:a\n", "p, role:a, *, *, *"]);
    all.extend(["g, team, role:admin\n", "shop/web"]);
    all
});

const REQUEST: AccessRequest<'_> = AccessRequest { resource: "applications", action: "sync", object: "shop/web" };

pub fn check(input: &mut Input<'_>) {
    let (mode, lines) = (input.pick(&["glob", "regex"]), input.text(&WORDS));
    show((mode, &lines));
    let decide = |lines: &str, groups: &[String]| {
        let config = [("policy.matchMode".into(), mode.into()), ("policy.csv".into(), lines.into())].into();
        let mut warnings = Vec::new();
        // A policy that cannot be read allows nothing.
        let policy = Policy::read(&config, &mut warnings);
        (policy.as_ref().is_ok_and(|policy| policy.allows("ann", groups, REQUEST, None)), policy.is_ok())
    };
    let team = ["team".to_owned()];
    let outcome = decide(&lines, &team);
    assert_eq!(decide(&lines.lines().rev().collect::<Vec<_>>().join("\n"), &team), outcome, "the lines' order counts");
    assert_eq!(decide(&format!("\u{feff}{}", lines.replace('\n', "\r\n")), &team), outcome, "CRLF counts");
    assert!(!outcome.0 || lines.contains("ann") || lines.contains("team"), "a stranger is allowed");
    let denied = format!("{lines}\np, ann, applications, sync, shop/web, deny");
    assert!(!decide(&denied, &[]).0, "other lines undo a denial");
}
