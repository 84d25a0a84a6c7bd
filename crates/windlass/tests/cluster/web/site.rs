//! The UI's files, and a server that is not at the root of its site.

use windlass_testbed::Scratch;

use super::*;
use crate::harness::Case;

fn start(name: &str, variable: &str) -> (Api, Scratch) {
    let files = Scratch::new("ui").unwrap();
    std::fs::create_dir_all(files.join("built/assets")).unwrap();
    files.write("built/index.html", r#"<base href="/" />"#).unwrap();
    files.write("built/assets/app-1.js", "code").unwrap();
    files.write("outside.txt", "private").unwrap();
    let directory = files.join("built");
    let variables = [(variable, "/cd/"), ("WINDLASS_UI_DIR", directory.to_str().unwrap())];
    (Api::of(Case::with_own_windlass(name, &variables, json!({}))), files)
}

fn log_in(api: &Api, path: &str) -> crate::access::Reply {
    api.send("POST", path, &[], &json!({"username": "admin", "password": api.password()}).to_string())
}

#[test]
fn pages_files_rest_and_grpc_web_are_under_the_root_path() {
    let (api, _files) = start("web-root-path", "WINDLASS_ROOT_PATH");
    let get = |path| api.send("GET", path, &[], "");
    for path in ["/cd/", "/cd/index.html", "/cd/applications/argocd/shop?tab=diff"] {
        let mut page = get(path);
        assert!(page.header("content-security-policy").starts_with("default-src 'none'; script-src 'self';"), "{path}");
        assert_eq!((page.header("cache-control"), page.header("x-content-type-options")), ("no-store", "nosniff"));
        assert_eq!(page.body.read_to_string().unwrap(), r#"<base href="/cd/" />"#);
    }
    assert_eq!(api.send("GET", "/cd/applications/argocd/v1.2", &[("accept", "text/html")], "").status, 200);
    let script = get("/cd/assets/app-1.js");
    assert!(
        script.header("cache-control").contains("immutable") && script.header("content-type").contains("javascript")
    );
    for missing in ["/cd/assets/app-0.js", "/cd/../outside.txt", "/cd/api/v1/nothing", "/api/version", "/cdx/"] {
        assert_eq!(get(missing).status, 404, "{missing}");
    }
    assert_eq!((get("/").header("location"), get("/cd").header("location")), ("/cd/", "/cd/"));
    assert_eq!((get("/healthz").status, get("/cd/swagger.json").json()["basePath"].take()), (200, json!("/cd")));

    let session = log_in(&api, "/cd/api/v1/session");
    assert!(session.header("set-cookie").contains("; Path=/cd;"));
    assert_eq!(api.send("GET", "/cd/api/v1/projects", &[("cookie", &session.cookies())], "").status, 200);
    assert_eq!(get("/cd/auth/logout").header("location"), "/cd/");
    let without_provider = api.send("GET", "/cd/auth/login", &[("accept", "text/html")], "");
    assert!(without_provider.header("location").starts_with("/cd/login?error=single+sign-on+is+off"));
    for protocol in [&["--grpc-web-root-path=/cd"][..], &[]] {
        let login = ["login", &api.address, "--insecure", "--username=admin", "--password", &api.password()];
        api.argocd(&[&login, protocol].concat()).unwrap();
        assert!(api.argocd(&["proj", "list"]).unwrap().contains("default"));
    }
}

#[test]
fn behind_a_proxy_that_removes_the_prefix_only_the_browser_hears_of_it() {
    let (api, _files) = start("web-base-href", "WINDLASS_BASE_HREF");
    assert_eq!(api.send("GET", "/approvals", &[], "").body.read_to_string().unwrap(), r#"<base href="/cd/" />"#);
    assert!(log_in(&api, "/api/v1/session").header("set-cookie").contains("; Path=/cd;"));
}
