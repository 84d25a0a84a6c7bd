//! Confines the listeners to the hosts that `argocd-cmd-params-cm` names.

use std::net::{IpAddr, SocketAddr};

use windlass_core::settings::parameters::{ListenerParameters, Refusal};

use super::Run;
use super::roles::Role;

/// A flag that names a host wins. One that only chooses a port, as the chart's do, must not lift the restriction.
fn confine(address: &mut SocketAddr, host: Option<IpAddr>) {
    if let Some(host) = host.filter(|_| address.ip().is_unspecified()) {
        address.set_ip(host);
    }
}

impl Run {
    /// `is_metrics_listen_given` says whether that flag has a value of the operator's.
    pub(super) fn confine_listeners(
        &mut self,
        ListenerParameters { hosts, repo_tls_refusal, .. }: &ListenerParameters,
        is_metrics_listen_given: bool,
    ) -> Result<(), Refusal> {
        let uses_repo_port = !self.plays(Role::Repo) || self.repo.repo_listen.is_some();
        if let Some(refusal) = repo_tls_refusal.as_ref().filter(|_| uses_repo_port) {
            return Err(refusal.clone());
        }
        confine(&mut self.listen, hosts.api);
        self.repo.repo_listen.iter_mut().for_each(|address| confine(address, hosts.repo));

        let by_role = [(Role::Server, hosts.server_metrics), (Role::Repo, hosts.repo_metrics)];
        let metrics_host = by_role.into_iter().filter(|(role, _)| self.plays(*role)).find_map(|(_, host)| host);
        if !is_metrics_listen_given {
            confine(&mut self.metrics_listen, metrics_host);
        } else if self.metrics_listen.ip().is_unspecified() {
            // The kubelet's probes share the port, and come to the Pod's address.
            self.metrics_host = self.metrics_host.or(metrics_host);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};

    use super::*;

    fn confined(flags: &str, entries: &[(&str, &str)]) -> Result<Run, Refusal> {
        let command = Run::augment_args(Command::new("run").no_binary_name(true));
        let mut run = Run::from_arg_matches(&command.get_matches_from(flags.split_whitespace())).unwrap();
        let data = entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        run.confine_listeners(&ListenerParameters::of(&data)?, flags.contains("--metrics-listen")).map(|()| run)
    }

    #[test]
    fn a_flag_that_names_no_host_leaves_the_restriction_in_force() {
        let keys = ["server.listen.address", "server.metrics.listen.address", "reposerver.listen.address"]
            .map(|key| (key, "127.0.0.1"));
        let run = confined("--listen 0.0.0.0:9 --repo-listen 127.0.0.2:7", &keys).unwrap();
        let addresses = [run.listen, run.metrics_listen, run.repo.repo_listen.unwrap()].map(|one| one.to_string());
        assert_eq!(addresses, ["127.0.0.1:9", "127.0.0.1:8082", "127.0.0.2:7"]);

        let probed = confined("--metrics-listen 0.0.0.0:8082", &keys).unwrap();
        assert!(probed.metrics_listen.ip().is_unspecified() && probed.metrics_host.unwrap().is_loopback());
        let controller = confined("--roles controller", &keys).unwrap();
        assert!(controller.metrics_listen.ip().is_unspecified() && controller.metrics_host.is_none());
    }

    #[test]
    fn the_repo_role_is_not_reached_over_a_version_of_tls_that_is_ruled_out() {
        let keys = [("reposerver.tls.maxversion", "1.2")];
        assert!(confined("", &keys).is_ok());
        assert!(confined("--roles server", &keys).is_err() && confined("--repo-listen 127.0.0.1:7", &keys).is_err());
    }
}
