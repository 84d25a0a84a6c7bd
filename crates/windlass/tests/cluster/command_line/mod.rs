//! Windlass's own client commands, through a server login and straight through a kubeconfig.

mod applications;
mod backup;
mod format_1;
mod logins;
mod logs;
mod notifications;
mod registration;
mod sign_on;

use std::io::Write;
use std::process::{Command, Stdio};

use windlass_testbed::{Programs, Scratch};

use crate::harness::{Case, HOME, Value, binary, json};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Server,
    Kubeconfig,
}

/// Someone at a shell, with a home directory of their own and no terminal.
struct User {
    home: Scratch,
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Ran {
    code: i32,
    out: String,
    err: String,
}

/// A Windlass of the test's own, and the address of its API.
fn installation(name: &str) -> (Case, String) {
    let case = Case::with_own_windlass(name, &[], json!({}));
    let address = case.windlass().api_address().to_owned();
    (case, address)
}

/// An installation, and a user who reaches it in one way and cannot in the other.
fn setting(name: &str, mode: Mode) -> (Case, User) {
    let (case, address) = installation(&format!("{name}-{}", if mode == Mode::Server { "server" } else { "direct" }));
    let direct = User::with_kubeconfig(&case.control_namespace);
    if mode == Mode::Kubeconfig {
        return (case, direct);
    }
    let (user, password) = (User::new(), direct.run("admin initial-password").ok());
    user.feed(&format!("login {address} --insecure --password-stdin"), &password).ok();
    (case, user)
}

impl User {
    fn new() -> Self {
        Self { home: Scratch::new("user").unwrap(), variables: Vec::new() }
    }

    fn with_kubeconfig(namespace: &str) -> Self {
        Self::new().with("KUBECONFIG", HOME.admin_kubeconfig().display()).with("WINDLASS_NAMESPACE", namespace)
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Programs::on_path().command(binary());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.envs(self.variables.iter().cloned()).current_dir(self.home.path()).args(arguments.split(' '));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    fn feed(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        // A command that fails early reads none of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), out, err }
    }
}

impl Ran {
    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    fn ok(self) -> String {
        self.shows(0, &[]).out
    }

    /// Checks the exit code, and that each text is in one of the two outputs.
    #[track_caller]
    fn shows(self, code: i32, texts: &[&str]) -> Self {
        let missing: Vec<_> =
            texts.iter().filter(|text| !self.out.contains(**text) && !self.err.contains(**text)).collect();
        assert!(
            self.code == code && missing.is_empty(),
            "exit {}, lacks {missing:?}:\n{}\n{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    fn json(self, code: i32) -> Value {
        serde_json::from_str(&self.shows(code, &[]).out).unwrap()
    }
}

#[test]
fn completions_name_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        User::new().run(&format!("completions {shell}")).shows(0, &["rollback", "initial-password", "hard-refresh"]);
    }
}
