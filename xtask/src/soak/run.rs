//! The rounds of a soak: changes among faults, then the wait until the cluster is what the model says.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use windlass_testbed::AuditLog;

use super::converged;
use super::faults::{self, CHANGES_PER_ROUND, OPENING_ROUNDS};
use super::journal::Journal;
use super::memory::{MIN_SAMPLES, Memory};
use super::model::{Change, Model};
use super::witness::Witness;
use super::world::World;
use crate::error::{Error, Result};

/// Set for a machine under heavy load, since only a failing run waits this long.
const CONVERGENCE: Duration = Duration::from_secs(180);
const LOOK_INTERVAL: Duration = Duration::from_millis(700);
const WAIT_FOR_WRITES: Duration = Duration::from_millis(2500);

/// Some changes overtake the sync of the one before, and some find it finished.
const PAUSES_MS: [u64; 6] = [0, 0, 50, 300, 900, 2200];

pub struct Soak<'a> {
    pub world: World,
    pub journal: Journal,
    pub(super) model: Model,
    /// No choice depends on what is observed, so a seed always gives the same steps.
    pub(super) rng: Rng,
    pub(super) witness: Witness,
    audit: AuditLog,
    memory: Memory,
    interrupted: &'a AtomicBool,
    rounds: usize,
    slowest: Duration,
}

impl<'a> Soak<'a> {
    pub fn new(world: World, journal: Journal, seed: u64, interrupted: &'a AtomicBool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (model, audit) = (Model::new(&mut rng), world.plane.audit());
        let (witness, memory, slowest) = Default::default();
        Self { world, journal, model, rng, witness, audit, memory, interrupted, rounds: 0, slowest }
    }

    /// Begins no round after `length`, other than the opening ones.
    pub fn run(&mut self, length: Duration) -> Result<()> {
        let began = Instant::now();
        self.world.install(&self.model)?;
        self.converge()?;
        while self.rounds < OPENING_ROUNDS || began.elapsed() < length {
            let names = self.round()?;
            let waited = self.converge()?;
            self.rounds += 1;
            println!("    round {}: converged in {waited:.1?} after {names}", self.rounds);
        }
        Ok(())
    }

    fn round(&mut self) -> Result<String> {
        let mut strikes = faults::plan(self.rounds, self.world.controllers.len(), &mut self.rng);
        for step in 0..CHANGES_PER_ROUND {
            strikes.iter_mut().filter(|strike| strike.first == step).try_for_each(|strike| self.begin(strike))?;
            self.change(true)?;
            sleep(Duration::from_millis(self.rng.choice(PAUSES_MS).unwrap_or_default()));
            strikes.iter().filter(|strike| strike.last == step).try_for_each(|strike| self.end(strike))?;
        }
        Ok(format!("{:?}", strikes.iter().map(|strike| strike.fault).collect::<Vec<_>>()))
    }

    pub(super) fn change(&mut self, has_api_server: bool) -> Result<()> {
        self.read_audit_log()?;
        let change = self.model.change(&mut self.rng, has_api_server);
        match &change {
            Change::Drift(name) => self.world.drift(name, &self.model.objects[name])?,
            Change::DeleteByHand(name) => {
                self.world.delete(name, &self.model.objects[name])?;
                self.witness.forget(name);
            }
            _ => self.world.follow(&self.model)?,
        }
        self.journal.change(&change, &self.world.head)
    }

    pub(super) fn read_audit_log(&mut self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) {
            return Err(Error::Soak("it was interrupted".into()));
        }
        self.audit
            .take_events()?
            .iter()
            .try_for_each(|event| self.witness.hear(event, &self.model))
            .map_err(Error::Soak)
    }

    /// Returns as soon as Windlass has made so many more writes, or when it seems to have none to make.
    pub(super) fn await_writes(&mut self, count: u64) -> Result<()> {
        self.read_audit_log()?;
        let (began, wanted) = (Instant::now(), self.witness.writes + count);
        while self.witness.writes < wanted && began.elapsed() < WAIT_FOR_WRITES {
            sleep(Duration::from_millis(3));
            self.read_audit_log()?;
        }
        Ok(())
    }

    fn converge(&mut self) -> Result<Duration> {
        let began = Instant::now();
        loop {
            self.world.controllers.iter_mut().try_for_each(|controller| controller.windlass.check_running())?;
            let snapshot = self.world.snapshot()?;
            self.read_audit_log()?;
            self.witness.see(&snapshot, &self.model).map_err(Error::Soak)?;
            let shortfalls = converged::shortfalls(&self.model, &self.world.head, &snapshot);
            if shortfalls.is_empty() {
                break;
            } else if began.elapsed() > CONVERGENCE {
                return Err(Error::Soak(format!("no convergence in {CONVERGENCE:?}:\n  {}", shortfalls.join("\n  "))));
            }
            sleep(LOOK_INTERVAL);
        }
        let waited = began.elapsed();
        self.slowest = self.slowest.max(waited);
        for (name, object) in self.model.settle() {
            self.world.delete(&name, &object)?;
            self.witness.forget(&name);
        }
        let mut processes = Vec::new();
        for controller in &self.world.controllers {
            processes.push(controller.windlass.process()?.id());
        }
        let (sample, verdict) = self.memory.measure(processes)?;
        self.journal.note(&format!("converged, with {sample}"))?;
        verdict.map_err(Error::Soak)?;
        Ok(waited)
    }

    pub fn print_figures(&self) {
        let Witness { writes, deletions, .. } = self.witness;
        println!("    rounds    {}; the slowest converged in {:.1?}", self.rounds, self.slowest);
        println!("    changes   {}\n    faults    {}", self.journal.changes, self.journal.faults);
        println!("    webhooks  {} accepted", self.world.webhooks.accepted);
        println!("    Windlass  {writes} writes: {deletions} deletions, {} hook runs", self.witness.hook_runs());
        let lives = self.memory.report();
        lives.iter().for_each(|life| println!("    memory    {life}"));
        if lives.is_empty() {
            println!("    memory    not judged, since the same processes never lived for {MIN_SAMPLES} rounds");
        }
    }
}
