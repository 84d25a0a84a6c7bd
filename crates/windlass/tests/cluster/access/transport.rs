//! Certificates, plain text and limits.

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
