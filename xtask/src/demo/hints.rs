//! Commands for the user to paste.

use std::path::Path;

use windlass_testbed::Windlass;

use super::{APPLICATION, NAMESPACE};

pub const POLL_SECONDS: u32 = 10;

/// `shop` is the repository of the further Applications, where there are any.
pub fn next_steps(
    bin: &Path,
    kubeconfig: &Path,
    (repo, shop): (&Path, Option<&Path>),
    windlass: &Windlass,
    password: &str,
) -> String {
    let (address, promotion) = (windlass.api_address(), shop.map(promotion).unwrap_or_default());
    let (environment, repo) = (environment(bin, kubeconfig), quote(repo));
    let (log, metrics) = (quote(&windlass.log_path()), windlass.url("/metrics"));
    format!(
        "
Open https://{address} and log in as admin with {password}. The certificate is self-signed, so the browser will ask.

Or try these in another terminal. Each change shows up below.

  Look around:
    {environment}
    kubectl -n {NAMESPACE} get applications,deployments,pods

  Use the stock argocd program:
    argocd login {address} --insecure --username=admin --password={password}
    argocd app get {APPLICATION}

  Commit a change:
    cd {repo}
    sed -i.old 's/replicas: 2/replicas: 3/' hello/deployment.yaml
    git commit -am 'Run three replicas'

  Windlass polls this repository every {POLL_SECONDS} seconds. To have it look at once:
    kubectl -n {NAMESPACE} annotate application {APPLICATION} argocd.argoproj.io/refresh=normal --overwrite

  Edit or delete an object by hand, and see it put back:
    kubectl -n {NAMESPACE} scale deployment hello --replicas=5
    kubectl -n {NAMESPACE} delete service hello
{promotion}
  Read the log and the metrics:
    tail {log}
    curl -s {metrics} | grep argocd_app_info

Ctrl-C ends the demo.
"
    )
}

fn promotion(shop: &Path) -> String {
    format!(
        "
  Release an image that cannot be pulled. Staging is rolled back after 15 seconds, and production never gets it:
    cd {}
    sed -i.old 's/cart:3.0.0/cart:unpullable/' cart-*/objects.yaml && git commit -am 'Break the cart'
    kubectl -n {NAMESPACE} get events --watch --field-selector involvedObject.name=cart-staging

  Fix it. Production follows once staging has been Healthy for 20 seconds:
    sed -i.old 's/cart:unpullable/cart:3.0.1/' cart-*/objects.yaml && git commit -am 'Mend the cart'
",
        quote(shop)
    )
}

/// How to remove what the demo leaves in the user's own cluster.
pub fn cleanup(bin: &Path, kubeconfig: &Path, new_crds: &[String]) -> String {
    let mut commands = vec![environment(bin, kubeconfig), format!("kubectl delete namespace {NAMESPACE}")];
    if !new_crds.is_empty() {
        commands.push(format!("kubectl delete crd {}", new_crds.join(" ")));
    }
    format!("\nThe example stays in your cluster. To remove what the demo added:\n    {}\n", commands.join("\n    "))
}

fn environment(bin: &Path, kubeconfig: &Path) -> String {
    format!("export KUBECONFIG={} PATH={}:\"$PATH\"", quote(kubeconfig), quote(bin))
}

/// A path as one word of a POSIX shell.
pub fn quote(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.chars().all(|character| character.is_alphanumeric() || "/._-".contains(character)) {
        return path.into_owned();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_quoted_path_back_unchanged() {
        for path in ["/tmp/plain-1.0", "/home/a b/it's $HOME/`x`/*"] {
            let script = format!("printf %s {}", quote(Path::new(path)));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), path);
        }
    }
}
