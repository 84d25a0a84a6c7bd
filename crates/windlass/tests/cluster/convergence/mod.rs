//! For random edits of Git and of the live objects, one sync ends Synced with every declared value live, and a second
//! writes nothing.
//!
//! `CONVERGENCE_SEED` and `CONVERGENCE_ROUNDS` choose another or a longer run.

mod genes;
mod kinds;
mod oracle;

use fastrand::Rng;

use self::genes::{Genes, Spelling};
use self::kinds::{Draw, KINDS};
use crate::harness::objects::sync_options;
use crate::harness::{App, Case, HOME, Value, json, text};

#[test]
fn one_client_side_sync_is_enough_and_a_second_writes_nothing() {
    run("converge-client", 1, &[]);
}

#[test]
fn one_server_side_sync_is_enough_and_a_second_writes_nothing() {
    run("converge-server", 2, &["ServerSideApply=true"]);
}

fn run(name: &str, default_seed: u64, options: &[&str]) {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (seed, rounds) = (setting("CONVERGENCE_SEED", default_seed), setting("CONVERGENCE_ROUNDS", 20));
    let mut random = Rng::with_seed(seed);
    let case = Case::new(name);
    case.kube.apply("testbed", "", &kinds::custom_definition());
    case.kube.list(kinds::CUSTOM, name);

    let mut subjects: Vec<_> = KINDS.iter().map(|&draw| Subject::new(draw, &mut random)).collect();
    let declare = |subjects: &[Subject]| case.commit(&subjects.iter().map(Subject::declared).collect::<Vec<_>>());
    declare(&subjects);
    let app = case.app(sync_options(options));
    let sync = json!({"prune": true, "syncOptions": options});

    for round in 0..rounds {
        eprintln!("seed {seed}, round {round}");
        if round > 0 {
            for subject in &mut subjects {
                match random.u8(..12) {
                    0 => subject.delete_by_hand(&case),
                    1..5 => subject.edit_by_hand(&case, &mut random),
                    _ => {}
                }
            }
            await_drift_reported(&case, &app, &subjects);
            for subject in &mut subjects {
                if random.bool() {
                    subject.genes = subject.genes.mutated(&mut random);
                }
            }
        }
        let commit = declare(&subjects);
        app.refresh();
        await_drift_reported(&case, &app, &subjects);

        app.sync(sync.clone());
        for subject in &subjects {
            if let Some(fault) = subject.shortfall(&case) {
                let live = case.find(&subject.kind, kinds::NAME).unwrap_or_default();
                panic!("after the sync, {} {fault}\nGit: {}\nlive: {live}", subject.kind, subject.declared());
            }
        }
        app.until("Synced", |app| {
            app["status"]["sync"]["status"] == "Synced" && app["status"]["sync"]["revision"] == commit
        });

        let audit = HOME.audit();
        app.sync(sync.clone());
        assert_eq!(audit.writes_in(name), [], "the second sync wrote");
    }
}

/// Whatever lacks a declared value must be reported. This also makes sure that Windlass has seen the edits by hand.
fn await_drift_reported(case: &Case, app: &App, subjects: &[Subject]) {
    for subject in subjects {
        if let Some(fault) = subject.shortfall(case) {
            eprintln!("  expecting OutOfSync: {} {fault}", subject.kind);
            app.await_resource(&subject.kind, kinds::NAME, |entry| entry["status"] == "OutOfSync");
        }
    }
}

/// One object under test.
struct Subject {
    kind: String,
    draw: Draw,
    genes: Genes,
    /// What was added by hand may stay, so only an object that was never edited must hold nothing but what Git says.
    edited: bool,
}

impl Subject {
    fn new(draw: Draw, random: &mut Rng) -> Self {
        let genes = Genes::random(random);
        Self { kind: text(&genes.express(draw, Spelling::Stored)["kind"]).to_owned(), draw, genes, edited: false }
    }

    fn declared(&self) -> Value {
        self.genes.express(self.draw, Spelling::Typed)
    }

    fn shortfall(&self, case: &Case) -> Option<String> {
        let Some(live) = case.find(&self.kind, kinds::NAME) else { return Some("is missing".to_owned()) };
        oracle::shortfall(&self.genes.express(self.draw, Spelling::Stored), &live, !self.edited)
    }

    fn edit_by_hand(&mut self, case: &Case, random: &mut Rng) {
        let current = self.genes.express(self.draw, Spelling::Stored);
        let edited = self.genes.mutated(random).express(self.draw, Spelling::Stored);
        if let Some(patch) = oracle::merge_patch(&current, &edited) {
            eprintln!("  by hand, {}: {patch}", self.kind);
            case.edit(&self.kind, kinds::NAME, patch);
            self.edited = true;
        }
    }

    fn delete_by_hand(&mut self, case: &Case) {
        case.kube.delete(&self.kind, &case.name, kinds::NAME);
        case.await_gone(&self.kind, kinds::NAME);
        self.edited = false;
    }
}
