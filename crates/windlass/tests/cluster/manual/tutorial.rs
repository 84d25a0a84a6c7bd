//! Follows `docs/tutorial.md` on a new cluster. An `sh` block changes something, and runs once. A `console` block only
//! looks, and is repeated until it prints what the page shows, in which `…` stands for any text.

use std::process::Command;

use windlass_testbed::{ControlPlane, Process, Programs, Scratch, free_port, wait};

use super::page::{Block, Page};
use crate::harness::{binary, start_control_plane};

/// The reader's shell, with an empty home directory and a cluster that has nothing of Windlass.
struct Terminal {
    /// Each address of the page, with a free one to use in its place.
    addresses: [(&'static str, String); 2],
    home: Scratch,
    directory: Scratch,
    plane: ControlPlane,
}

impl Terminal {
    fn open() -> Self {
        let (home, directory) = (Scratch::new("home").unwrap(), Scratch::new("tutorial").unwrap());
        home.write(".gitconfig", "[user]\nname = Reader\nemail = reader@example.com\n").unwrap();
        let free = |address| (address, format!("127.0.0.1:{}", free_port().unwrap()));
        let addresses = ["127.0.0.1:8080", "127.0.0.1:8082"].map(free);
        Self { addresses, home, directory, plane: start_control_plane() }
    }

    fn command(&self, script: &str) -> Command {
        let script = self.addresses.iter().fold(script.to_owned(), |script, (from, to)| script.replace(from, to));
        let mut bash = Programs::in_directory(binary().parent().unwrap()).command("bash");
        for (name, _) in std::env::vars().filter(|(name, _)| name != "PATH") {
            bash.env_remove(name);
        }
        bash.args(["-e", "-o", "pipefail", "-c", &script]).current_dir(self.directory.path());
        bash.env("HOME", self.home.path()).env("KUBECONFIG", self.plane.admin_kubeconfig());
        bash
    }

    /// Whether the script succeeded, and all that it printed.
    fn run(&self, script: &str) -> (bool, String) {
        let output = self.command(&format!("exec 2>&1\n{script}")).output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn start_windlass(&self, script: &str) -> Process {
        // A reader is slower than the API server is to serve a new CRD.
        for kind in ["Application", "AppProject", "ApplicationSet", "ChangePolicy"] {
            self.plane.kube().list(kind, "");
        }
        let mut windlass = Process::spawn(&mut self.command(script), &self.home).unwrap();
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let probe = format!("http://{}/readyz", self.addresses[1].1);
        windlass.await_ready(|| agent.get(&probe).call().is_ok()).unwrap_or_else(|error| panic!("{error}"));
        windlass
    }

    fn await_output(&self, block: &Block) {
        let (command, shown) = block.text.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let mut printed = String::new();
        let agreed = wait::poll(wait::PATIENCE, || {
            printed = self.run(command).1;
            fits(&printed, shown).then_some(())
        });
        assert!(agreed.is_some(), "{}: `{command}` prints:\n{printed}", block.place);
    }
}

fn fits(printed: &str, shown: &str) -> bool {
    let Some((first, others)) = shown.split_once('…') else { return printed.trim_end() == shown.trim_end() };
    let Some(rest) = printed.strip_prefix(first) else { return false };
    rest.char_indices().any(|(index, _)| fits(&rest[index..], others))
}

#[test]
fn the_tutorial_goes_from_nothing_to_an_approved_deletion() {
    let terminal = Terminal::open();
    let mut windlass = None;
    for block in Page::read("docs/tutorial.md").blocks {
        match block.language.as_str() {
            // The program under test takes the place of the one that the reader builds.
            "sh" if block.text.starts_with("cargo install") => {}
            "sh" if block.text.starts_with("windlass run") => windlass = Some(terminal.start_windlass(&block.text)),
            "sh" => {
                let (has_succeeded, printed) = terminal.run(&block.text);
                assert!(has_succeeded, "{} fails:\n{printed}", block.place);
            }
            "console" => terminal.await_output(&block),
            other => panic!("{}: nothing checks a block of `{other}`", block.place),
        }
    }
    windlass.unwrap().check_running().unwrap();
}
