//! What the kernel enforces on a child. Callers never rely on it alone: they vet what they hand to the child.

use std::path::PathBuf;

pub use platform::kernel_confines;
pub(super) use platform::{limit_resources, spawn};

/// All that a confined program may reach, beside the system's shared libraries.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// The program itself, and those that it may start.
    pub programs: Vec<PathBuf>,
    /// The directory in which it may read and write.
    pub directory: PathBuf,
    /// More that it may read.
    pub files: Vec<PathBuf>,
    /// Whether it may open TCP connections, and read what it takes to find hosts and check their certificates.
    pub has_network: bool,
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;
    use std::sync::LazyLock;

    use landlock::{
        ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
        path_beneath_rules,
    };
    use rustix::process::{Pid, Resource, Rlimit};
    use tokio::process::{Child, Command};

    use super::Confinement;
    use crate::tool::Limits;

    const LIBRARIES: [&str; 5] = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/nix/store"];
    const SYSTEM_DATA: [&str; 3] = ["/etc/ld.so.cache", "/usr/share/zoneinfo", "/dev/urandom"];

    const NETWORK_DATA: [&str; 6] =
        ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl", "/etc/pki", "/usr/share/ca-certificates"];

    /// Whether this kernel has Landlock.
    pub fn kernel_confines() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| {
            let nothing = Confinement { directory: "/dev/null".into(), ..Confinement::default() };
            let status = std::thread::spawn(move || restrict_thread(&nothing)).join();
            matches!(status, Ok(Ok(RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced)))
        });
        *ANSWER
    }

    /// Landlock binds a thread for good, and is inherited. So a thread is made for each child, and ends with the spawn.
    pub fn spawn(mut command: Command, confinement: Confinement) -> io::Result<Child> {
        let runtime = tokio::runtime::Handle::current();
        let thread = std::thread::Builder::new().name("confine".into()).spawn(move || {
            let _runtime = runtime.enter();
            restrict_thread(&confinement).map_err(io::Error::other)?;
            command.spawn()
        })?;
        thread.join().map_err(|_| io::Error::other("the thread that starts it has failed"))?
    }

    /// Enforces as much as this kernel knows.
    fn restrict_thread(confinement: &Confinement) -> Result<RulesetStatus, RulesetError> {
        let abi = ABI::V6;
        let data = AccessFs::ReadFile | AccessFs::ReadDir;
        let network = if confinement.has_network { AccessNet::BindTcp.into() } else { AccessNet::from_all(abi) };
        let ruleset = Ruleset::default()
            .handle_access(AccessFs::from_all(abi))?
            .handle_access(network)?
            .scope(Scope::from_all(abi))?
            .create()?
            .add_rules(path_beneath_rules(&confinement.programs, AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(LIBRARIES, AccessFs::from_read(abi)))?
            .add_rules(path_beneath_rules(SYSTEM_DATA, data))?
            .add_rules(path_beneath_rules(if confinement.has_network { &NETWORK_DATA[..] } else { &[] }, data))?
            .add_rules(path_beneath_rules(&confinement.files, data))?
            .add_rules(path_beneath_rules(["/dev/null"], AccessFs::ReadFile | AccessFs::WriteFile))?
            .add_rules(path_beneath_rules([&confinement.directory], data | AccessFs::from_write(abi)))?;
        Ok(ruleset.restrict_self()?.ruleset)
    }

    pub fn limit_resources(process: Pid, limits: Limits) {
        // The CPU limit ends a spinning child even if this process is killed first.
        let cpu_seconds = limits.time.as_secs().saturating_add(1).saturating_mul(4);
        for (resource, most) in [
            (Resource::Data, limits.memory_bytes),
            (Resource::Fsize, limits.file_bytes),
            (Resource::Cpu, cpu_seconds),
            (Resource::Core, 0),
        ] {
            // This fails only if the child has ended, or is under a lower limit already.
            let _ =
                rustix::process::prlimit(Some(process), resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use rustix::process::Pid;
    use tokio::process::{Child, Command};

    use super::Confinement;
    use crate::tool::Limits;

    pub fn kernel_confines() -> bool {
        false
    }

    pub fn spawn(mut command: Command, _confinement: Confinement) -> std::io::Result<Child> {
        command.spawn()
    }

    pub fn limit_resources(_process: Pid, _limits: Limits) {}
}
