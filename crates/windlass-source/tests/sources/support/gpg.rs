//! A keyring of the real `gpg`.

use std::process::Command;

use windlass_testbed::{Repo, Scratch};

pub struct Gpg(pub Scratch);

impl Gpg {
    pub fn new() -> Self {
        Self(Scratch::new("gpg").unwrap())
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let home = format!("--homedir={}", self.0.path().display());
        let options = [&home, "--batch", "--yes", "--passphrase=", "--pinentry-mode=loopback"];
        String::from_utf8(super::run(self.0.path(), "gpg", &[&options, arguments].concat())).unwrap()
    }

    /// Of the primary key, and then of each subkey.
    pub fn fingerprints(&self, name: &str) -> Vec<String> {
        let listing = self.run(&["--list-keys", "--with-colons", name]);
        listing
            .lines()
            .filter(|line| line.starts_with("fpr"))
            .map(|line| line.split(':').nth(9).unwrap().into())
            .collect()
    }

    /// Returns its fingerprint. It is dated 2020, so that a test can make later signatures that are still past.
    pub fn key(&self, name: &str, algorithm: &str, usage: &str) -> String {
        self.run(&["--faked-system-time=20200101T000000", "--quick-generate-key", name, algorithm, usage, "never"]);
        self.fingerprints(name).remove(0)
    }

    pub fn git(&self, repo: &Repo, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.current_dir(repo.path()).env("GNUPGHOME", self.0.path()).args([
            "-c",
            "user.name=a",
            "-c",
            "user.email=a@example.com",
        ]);
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for Gpg {
    fn drop(&mut self) {
        let _ = Command::new("gpgconf").arg("--homedir").arg(self.0.path()).args(["--kill", "all"]).output();
    }
}
