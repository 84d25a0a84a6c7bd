//! Certificates, plain text and limits.

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::{TLS12, TLS13};
use windlass_testbed::Authority;

use super::*;
use crate::harness::With;

#[test]
fn the_certificate_lasts_and_changes_without_a_restart_and_plain_text_is_a_choice() {
    let mut api = Api::start("access-tls", json!({}));
    let plain = format!("http://{}/api/version", api.address);
    api.case.start_windlass();
    assert_eq!(api.send("GET", "/healthz", &[], "").status, 200);
    assert_eq!(api.agent.get(&plain).call().unwrap().status(), 307);

    let authority = Authority::new().unwrap();
    let identity = authority.server().unwrap();
    let secret =
        objects::secret("argocd-server-tls", json!({"tls.crt": identity.certificate, "tls.key": identity.key}));
    api.case.kube.create(&api.case.control_namespace, &secret);
    api.agent = trusting(&authority.certificate());
    wait::until("the new certificate", || api.agent.get(format!("https://{}/healthz", api.address)).call().is_ok());
    let broken = secret.with(json!({"stringData": {"tls.key": "no key"}}));
    api.case.kube.patch("Secret", &api.case.control_namespace, "argocd-server-tls", &broken);
    wait::until("a warning", || api.case.log().contains("of the Secret argocd-server-tls"));
    assert_eq!(api.send("GET", "/healthz", &[], "").status, 200);

    api.case.windlass().env("WINDLASS_PLAINTEXT", "true");
    api.case.start_windlass();
    assert_eq!(api.agent.get(&plain).call().unwrap().status(), 200);
    api.argocd(&["login", &api.address, "--plaintext", "--username=admin", "--password", &api.password()]).unwrap();
    let refusal = api.agent.post(format!("http://{}/api/v1/session", api.address)).header("expect", "100-continue");
    assert_eq!(refusal.send(" ".repeat(100_000)).unwrap().status(), 400);
}

#[test]
fn the_operators_rules_for_tls_framing_and_content_types_hold() {
    const PARAMS: &str = "argocd-cmd-params-cm";
    let api = Api::start("access-params", json!({}));
    let case = &api.case;
    let data = json!({
        "server.tls.minversion": "1.3",
        "server.x.frame.options": "deny",
        "server.content.security.policy": "frame-ancestors\n  'none';",
        "server.api.content.types": "application/json",
    });
    case.kube.create(&case.control_namespace, &objects::config_map(PARAMS, data));
    case.start_windlass();
    let connects = |version, cipher: &str| {
        #[expect(deprecated, reason = "ring is the provider that the program uses")]
        let mut cryptography = rustls::crypto::ring::default_provider();
        cryptography.cipher_suites.retain(|suite| suite.suite().as_str().unwrap().contains(cipher));
        let mut roots = rustls::RootCertStore::empty();
        let certificate = stored(case, "argocd-secret", "tls.crt").unwrap();
        roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
        let config =
            rustls::ClientConfig::builder_with_provider(cryptography.into()).with_protocol_versions(&[version]);
        let config = config.unwrap().with_root_certificates(roots).with_no_client_auth();
        let mut client = rustls::ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
        client.complete_io(&mut std::net::TcpStream::connect(&api.address).unwrap()).is_ok()
    };
    assert!(connects(&TLS13, "") && !connects(&TLS12, ""));

    let page = api.send("GET", "/", &[], "");
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("frame-ancestors 'none';, default-src 'none'") && !policy.contains("ancestors 'self'"));
    assert_eq!(page.headers["x-frame-options"], "deny");
    let login = json!({"username": "admin", "password": api.password()}).to_string();
    let log_in = |content_type| api.send("POST", "/api/v1/session", &[("content-type", content_type)], &login).status;
    assert_eq!([log_in("Application/JSON"), log_in("text/plain")], [200, 415]);

    let set = |data: Value| case.kube.patch("ConfigMap", &case.control_namespace, PARAMS, &json!({"data": data}));
    let cipher = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";
    set(json!({"server.tls.minversion": null, "server.tls.maxversion": "1.2", "server.tls.ciphers": cipher}));
    wait::until("a warning", || case.log().contains("server.tls.ciphers of argocd-cmd-params-cm has changed"));
    case.start_windlass();
    assert!(connects(&TLS12, cipher) && !connects(&TLS12, "AES_128") && !connects(&TLS13, ""));

    for (ciphers, cause) in [("TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", "fits the certificate"), ("RC4", "no secure")] {
        set(json!({"server.tls.ciphers": ciphers}));
        assert!(!case.windlass().run_to_exit().unwrap().success() && case.log().contains(cause), "{ciphers}");
    }
}

/// <https://docs.aws.amazon.com/elasticloadbalancing/latest/application/target-group-health-checks.html>
#[test]
fn a_load_balancer_gets_the_health_check_of_grpc_without_a_token() {
    let api = Api::start("access-health", json!({}));
    let check = |message| {
        api.send("POST", "/grpc.health.v1.Health/Check", &[("content-type", "application/grpc-web")], message)
    };
    let serving = check("\0\0\0\0\0").body.read_to_vec().unwrap();
    assert!(serving.starts_with(b"\0\0\0\0\x02\x08\x01") && serving.ends_with(b"grpc-status: 0\r\n"));
    assert_eq!(check("\0\0\0\0\x03\n\x01x").header("grpc-status"), "5");
}

#[test]
fn a_client_that_sends_everything_first_can_read_why_its_request_is_refused() {
    let api = Api::start("access-limits", json!({}));
    let token = api.admin();
    let with_rows = |count| {
        let rows = format!("[{}0]", r#"{"a":1},"#.repeat(count));
        format!(r#"{{"spec": {{"source": {{"helm": {{"valuesObject": {{"rows": {rows}}}}}}}}}}}"#)
    };
    for (count, token, status, words) in [
        (10_000, &*token, 400, "too many values"),
        (1_000_000, &*token, 400, "too many values"),
        (4_000_000, &*token, 400, "larger than the limit"),
        (4_000_000, "none", 401, "session"),
    ] {
        let reply = api.send(
            "POST",
            "/api/v1/applications",
            &[("authorization", &format!("Bearer {token}"))],
            &with_rows(count),
        );
        let (found, reply) = (reply.status, reply.json());
        assert!(found == status && text(&reply["message"]).contains(words), "{count}: {reply}");
    }
}
