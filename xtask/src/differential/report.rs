//! How scenarios ended, and what the run says about them.

use super::manifests::Address;
use super::scenario::Scenario;
use super::settle::Snapshot;

#[derive(Default)]
pub struct Outcome {
    pub failure: Option<Failure>,
    /// By Argo CD, and by Windlass.
    pub deletions: [u32; 2],
    pub kept_by_windlass_alone: u32,
}

pub struct Failure {
    pub step: usize,
    /// Whether it came only after the step's deletions were confirmed.
    pub was_confirmed: bool,
    pub kind: FailureKind,
    /// By the name of the system.
    pub states: Vec<(&'static str, Snapshot)>,
}

pub enum FailureKind {
    /// Windlass deleted these, and Argo CD kept them.
    Deleted(Vec<Address>),
    Unsettled,
}

impl Failure {
    pub fn describe(&self, seed: u64, scenario: &Scenario) -> String {
        let (number, step) = (scenario.number, self.step);
        let moment = if self.was_confirmed { ", once its deletions were confirmed" } else { "" };
        let mut text = format!("==> Scenario {number} of the seed {seed} failed at step {step}{moment}\n");
        match &self.kind {
            FailureKind::Deleted(objects) => {
                text.extend(
                    objects.iter().map(|object| format!("    Windlass deleted {object}, and Argo CD kept it\n")),
                );
            }
            FailureKind::Unsettled => text += "    It did not settle\n",
        }
        text += &scenario.to_string();
        for (system, snapshot) in &self.states {
            text += &format!("    {system}: {:?}\n", snapshot.activity);
            text.extend(snapshot.summary.iter().map(|line| format!("        {line}\n")));
        }
        text + &format!("    To run it alone: cargo xtask differential --seed {seed} --only {number}")
    }
}

#[derive(Default)]
pub struct Totals {
    pub passed: usize,
    unsafe_deletions: Vec<u32>,
    unsettled: Vec<u32>,
    deletions: [u32; 2],
    kept_by_windlass_alone: u32,
}

impl Totals {
    pub fn add(&mut self, number: u32, outcome: &Outcome) {
        match outcome.failure.as_ref().map(|failure| &failure.kind) {
            None => self.passed += 1,
            Some(FailureKind::Deleted(_)) => self.unsafe_deletions.push(number),
            Some(FailureKind::Unsettled) => self.unsettled.push(number),
        }
        self.deletions = [0, 1].map(|side| self.deletions[side] + outcome.deletions[side]);
        self.kept_by_windlass_alone += outcome.kept_by_windlass_alone;
    }

    pub fn lines(&self) -> [String; 5] {
        let list = |numbers: &[u32]| {
            let mut numbers = numbers.to_vec();
            numbers.sort_unstable();
            if numbers.is_empty() { "0".to_owned() } else { format!("{} {numbers:?}", numbers.len()) }
        };
        [
            format!("scenarios that passed: {}", self.passed),
            format!("scenarios where Windlass deleted what Argo CD kept: {}", list(&self.unsafe_deletions)),
            format!("scenarios that did not settle: {}", list(&self.unsettled)),
            format!("deletions: {} by Argo CD, {} by Windlass", self.deletions[0], self.deletions[1]),
            format!("objects that Argo CD deleted and Windlass kept: {}", self.kept_by_windlass_alone),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::differential::generate;
    use crate::differential::manifests::Names;
    use crate::differential::scenario::Object;

    fn failure(kind: FailureKind) -> Failure {
        Failure { step: 4, was_confirmed: false, kind, states: Vec::new() }
    }

    #[test]
    fn an_unsettled_scenario_is_no_pass_and_a_stricter_windlass_is_one() {
        let mut totals = Totals::default();
        totals.add(1, &Outcome { failure: Some(failure(FailureKind::Unsettled)), ..Outcome::default() });
        totals.add(2, &Outcome { kept_by_windlass_alone: 3, ..Outcome::default() });
        assert_eq!((totals.passed, totals.unsettled, totals.kept_by_windlass_alone), (1, vec![1], 3));
    }

    #[test]
    fn a_failure_names_the_step_the_object_and_how_to_repeat_it() {
        let (scenario, claim) = (generate::scenario(7, 2), Names::new(2).address(Object::Claim, "shop"));
        let text = failure(FailureKind::Deleted(vec![claim])).describe(7, &scenario);
        for part in ["step 4", "PersistentVolumeClaim shop/data", "--seed 7 --only 2", &scenario.to_string()] {
            assert!(text.contains(part), "{part} is not in\n{text}");
        }
    }
}
