use serde_json::{Value, json};
use windlass_core::secret::SettingsSecret;

use super::throttle::{Failures, Outcome};
use super::*;
use crate::config::{Config, SERVER_SECRET, Secrets};

const NOW: i64 = 2000;
const OIDC: &str = "issuer: https://idp\nclientID: $id\ncliClientID: cli\nenableUserInfoGroups: true";

fn config(argocd_cm: Value) -> Config {
    let secret = |data: Value| SettingsSecret { data: serde_json::from_value(data).unwrap(), ..Default::default() };
    let stored = json!({
        "id": "web\n",
        "accounts.ci.tokens": r#"[{"id": "a", "iat": 1000}]"#,
        "admin.passwordMtime": "1970-01-01T00:16:40Z",
    });
    let secrets = [(SERVER_SECRET, secret(stored)), (REVOKED_SECRET, secret(json!({"revoked": "3000"})))];
    let secrets = Secrets(secrets.into_iter().map(|(name, secret)| (name.to_owned(), secret)).collect());
    Config::read(&serde_json::from_value(argocd_cm).unwrap(), &Default::default(), secrets, &Config::default())
}

#[test]
fn a_token_holds_only_while_all_that_it_rests_on_does() {
    let accounts =
        json!({"accounts.ci": "apiKey", "accounts.gone": "login", "accounts.gone.enabled": "no", "oidc.config": OIDC});
    let config = config(accounts);
    assert_eq!(config.problems.len(), 2, "{:?}", config.problems);
    let spec = json!({"roles": [{"name": "ci", "jwtTokens": [{"iat": 5}]}]});
    let status =
        json!({"jwtTokensByRole": {"ci": {"items": [{"iat": 7, "id": "p"}]}, "gone": {"items": [{"iat": 5}]}}});
    let project = serde_json::from_value(json!({"spec": spec, "status": status})).unwrap();
    let local = |sub: &str, jti: &str, iat: i64| json!({"iss": "argocd", "sub": sub, "jti": jti, "iat": iat});
    for (claims, wanted) in [
        (local("admin:login", "x", 1000), Ok(())),
        (local("admin:login", "x", 999), Err(Refusal::PasswordChanged)),
        (local("admin:apiKey", "x", 1000), Err(Refusal::Account)),
        (local("gone:login", "x", 1000), Err(Refusal::Account)),
        (local("nobody:login", "x", 1000), Err(Refusal::Account)),
        (local("ci:login", "a", 1000), Err(Refusal::Account)),
        (local("ci:apiKey", "a", 1000), Ok(())),
        (local("ci", "a", 1001), Ok(())),
        (local("ci:apiKey", "a", 900), Err(Refusal::Revoked)),
        (local("ci:apiKey", "b", 1000), Err(Refusal::Revoked)),
        (local("proj:team:ci", "p", 7), Ok(())),
        (local("proj:team:ci", "", 5), Ok(())),
        (local("proj:team:ci", "q", 7), Err(Refusal::Revoked)),
        (local("proj:team:gone", "", 5), Err(Refusal::Revoked)),
        (json!({"iss": "argocd", "sub": "admin:login", "iat": 1000, "exp": NOW}), Err(Refusal::Expired)),
        (json!({"iss": "https://idp", "aud": "web", "exp": 3000}), Ok(())),
        (json!({"iss": "https://idp", "aud": ["other", "cli"], "exp": 3000.5}), Ok(())),
        (json!({"iss": "https://idp", "aud": "other", "exp": 3000}), Err(Refusal::Audience)),
        (json!({"iss": "https://idp", "exp": 3000}), Err(Refusal::Audience)),
        (json!({"iss": "https://idp", "aud": "web"}), Err(Refusal::Expired)),
        (json!({"iss": "https://idp", "aud": "web", "exp": 9000, "nbf": 8000}), Err(Refusal::Early)),
        (json!({"iss": "https://other", "aud": "web", "exp": 3000}), Err(Refusal::Issuer)),
    ] {
        let token = Token { claims: claims.clone(), digest: "other".into() };
        assert_eq!(token.check(&config, Some(&project), NOW), wanted, "{claims}");
    }
    let logged_out = Token { claims: local("admin:login", "x", 1000), digest: "revoked".into() };
    assert_eq!(logged_out.check(&config, None, NOW), Err(Refusal::Revoked));
}

#[test]
fn only_the_key_itself_signs_a_token() {
    let key = Key::new(b"key").unwrap();
    let (token, other) = (key.sign(&json!({"sub": "a"})).unwrap(), key.sign(&json!({"sub": "b"})).unwrap());
    let [header, claims, signature] = *token.expose_secret().split('.').collect::<Vec<_>>() else { panic!() };
    let is_valid = |token: &str| Jwt::parse(token).is_some_and(|jwt| key.has_signed(&jwt));
    assert!(is_valid(token.expose_secret()));
    let other_claims = other.expose_secret().split('.').nth(1).unwrap();
    for forged in [
        format!("{header}.{other_claims}.{signature}"),
        format!("{header}.{claims}."),
        format!("eyJhbGciOiJub25lIn0.{claims}."),
        key.derive("other").sign(&json!({"sub": "a"})).unwrap().expose_secret().to_owned(),
    ] {
        assert!(!is_valid(&forged), "{forged}");
    }
    assert!(Key::new(b"").is_none());
}

#[test]
fn five_failures_lock_one_account_for_five_minutes() {
    let mut throttle = Throttle::default();
    let mut attempt = |account, is_right, now| throttle.attempt(account, is_right, Failures::default(), now);
    for (failures, wanted) in [(4, Outcome::Right), (4, Outcome::Right), (5, Outcome::Locked)] {
        (0..failures).for_each(|_| assert_eq!(attempt("a", false, 10), Outcome::Wrong));
        assert_eq!(attempt("a", true, 10), wanted);
    }
    assert_eq!(attempt("b", true, 10), Outcome::Right);
    assert_eq!(attempt("a", true, 309), Outcome::Locked);
    assert_eq!(attempt("a", true, 310), Outcome::Right);
}

#[test]
fn failures_at_other_replicas_count_and_so_does_a_login_there() {
    let mut throttle = Throttle::default();
    assert_eq!(throttle.attempt("a", false, Failures::parse("4 10"), 11), Outcome::Wrong);
    throttle.settle("a", Failures::parse("4 10"));
    assert_eq!(throttle.attempt("a", true, Failures::parse("4 10"), 11), Outcome::Locked);
    throttle.settle("a", Failures::parse("5 11"));
    assert_eq!(throttle.attempt("a", true, Failures::parse("5 11"), 12), Outcome::Locked);
    assert_eq!(throttle.attempt("a", true, Failures::parse(""), 12), Outcome::Right);
}

#[test]
fn sign_on_settings_that_have_no_effect_are_reported_without_their_secrets() {
    for (settings, wanted) in [
        (json!({"oidc.config": "clientSecret: [hunter"}), "oidc.config must be YAML"),
        (json!({"url": "https://cd", "dex.config": "connectors: [hunter"}), "no YAML mapping"),
        (json!({"dex.config": "connectors: [hunter]"}), "url"),
    ] {
        let config = config(settings);
        assert!(config.provider.is_none() && config.dex.is_none());
        assert!(config.problems[0].contains(wanted) && !config.problems.concat().contains("hunter"));
    }
    let both = config(json!({"url": "https://cd", "dex.config": "connectors: []", "oidc.config": OIDC}));
    assert!(both.provider.is_some() && both.dex.is_none() && both.problems[0].contains("goes first"));
}

#[test]
fn what_is_sealed_opens_only_with_its_key_and_label() {
    let (key, other) = (Key::new(b"key").unwrap(), Key::new(b"other").unwrap());
    let sealed = key.seal("a", b"hush".into()).unwrap();
    assert_eq!(key.open("a", &sealed).unwrap(), b"hush");
    assert_eq!([key.open("b", &sealed), other.open("a", &sealed), key.open("a", "AAAA")], [None, None, None]);
}

#[test]
fn a_token_of_format_version_1_holds() {
    let token = concat!(
        "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.",
        "eyJpYXQiOjE3OTg3MTE1NDIsImlzcyI6ImFyZ29jZCIsImp0aSI6ImM4YmI1NDFiYjg0MTY3MmFiMWVlNThhNjVjN2I5NTliIiwibmJmIjoxNzk4NzExNTQyLCJzdWIiOiJjaTphcGlLZXkifQ",
        ".oMjhhz72h8Hu5QHuID-gANvxp0gILHwXeKH6YAy586U"
    );
    let jwt = Jwt::parse(token).unwrap();
    assert!(Key::new(b"gARC4GTutmmAohGbB4h1aHReAvjPyiV9I23ZiJHaxfo=").unwrap().has_signed(&jwt));
    let stored = json!({"accounts.ci.tokens": r#"[{"iat":1798711542,"id":"c8bb541bb841672ab1ee58a65c7b959b"}]"#});
    let secret = SettingsSecret { data: serde_json::from_value(stored).unwrap(), ..Default::default() };
    let (accounts, secrets) = ([("accounts.ci".into(), "apiKey".into())].into(), [(SERVER_SECRET.to_owned(), secret)]);
    let config = Config::read(&accounts, &Default::default(), Secrets(secrets.into()), &Config::default());
    assert_eq!(Token::from(jwt).check(&config, None, 1_900_000_000), Ok(()));
}
